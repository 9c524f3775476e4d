// Finds the unusually slow calls for the summary.
/** @import {Capture} from '../capture/capture.js' */

/** With fewer calls, a median says little. */
const MIN_CALLS = 3;
const MIN_RATIO = 2;
/**
 * A caller whose time above its median is at most this multiple of its callee's is slow only because of that callee.
 */
const SAME_CAUSE = 1.25;

/**
 * By function: its longest span, or -1.
 * @param {Capture} capture
 */
export function findLongestCalls({spans, facts}) {
    const longest = new Int32Array(facts.functions.length).fill(-1);
    const durations = new Float64Array(facts.functions.length).fill(-1);
    for (let span = 0; span < spans.count; span++) {
        const id = spans.functions[span];
        if (spans.durationOf(span) > durations[id]) {
            durations[id] = spans.durationOf(span);
            longest[id] = span;
        }
    }
    return longest;
}

/** @param {Capture['spans']} spans @param {number} first @param {number} second */
function areNested(spans, first, second) {
    const overlap = spans.starts[first] < spans.ends[second] && spans.starts[second] < spans.ends[first];
    return overlap && spans.placeOf(first).thread === spans.placeOf(second).thread;
}

/**
 * The calls that took longest beyond their function's median, at most one for each function and for each cause.
 * The longest of the other functions' calls fill the list.
 * @param {Capture} capture @param {Int32Array} longest @param {number} limit
 */
export function findSlowCalls(capture, longest, limit) {
    const {spans} = capture;
    const candidates = [...longest]
        .filter(span => span >= 0)
        .flatMap(span => {
            const {figures, kind} = capture.functionOf(span);
            const duration = spans.durationOf(span);
            if (!figures || kind === 'stall') return [];
            const isUnusual = figures.calls >= MIN_CALLS && duration >= MIN_RATIO * figures.median;
            return [{span, isUnusual, excess: isUnusual ? duration - figures.median : duration}];
        })
        .sort((a, b) => +b.isUnusual - +a.isUnusual || b.excess - a.excess);
    /** @type {typeof candidates} */
    const chosen = [];
    for (const call of candidates) {
        if (chosen.length === limit) break;
        const isExplained = chosen.some(
            ({span, excess}) => areNested(spans, span, call.span) && excess <= SAME_CAUSE * call.excess,
        );
        if (!isExplained) chosen.push(call);
    }
    return chosen;
}
