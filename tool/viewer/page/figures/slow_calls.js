// Finds the unusually slow calls for the summary.
/** @import {Capture} from '../capture/capture.js' */
/** @import {Range} from './heap.js' */
import {indicesWhere} from '../sorted.js';

/** With fewer calls, a median says little. */
const MIN_CALLS = 3;
const MIN_RATIO = 2;
/**
 * A caller whose time above its median is at most this multiple of its callee's is slow only because of that callee.
 */
const SAME_CAUSE = 1.25;

/**
 * By function: its longest span of those that begin in a range, or -1.
 * @param {Capture} capture @param {Range} range @param {boolean[]} [threads] which are wanted; by default all
 */
export function findLongestCalls({spans, facts}, {from, to}, threads) {
    const longest = new Int32Array(facts.functions.length).fill(-1);
    const durations = new Float64Array(facts.functions.length).fill(-1);
    const {starts, ends, functions, levelOffsets, threadOffsets} = spans;
    for (let thread = 0; thread + 1 < threadOffsets.length; thread++) {
        if (threads && !threads[thread]) continue;
        for (let span = levelOffsets[threadOffsets[thread]], end = span + spans.countOf(thread); span < end; span++) {
            const id = functions[span];
            if (ends[span] - starts[span] > durations[id] && starts[span] >= from && starts[span] <= to) {
                durations[id] = ends[span] - starts[span];
                longest[id] = span;
            }
        }
    }
    return longest;
}

/**
 * The spans of the same function as this one, of those that its figures count.
 * @param {Capture} capture @param {number} span
 */
export function peersOf({spans: {count, functions, starts}, whole}, span) {
    return indicesWhere(count, other => functions[other] === functions[span] && starts[other] >= whole.from);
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
