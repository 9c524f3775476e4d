// One sample's backtrace, and all the callers of some samples as a tree. Library frames start folded.
/** @import {App} from '../app.js' */
/** @import {Frame} from '../capture/stacks.js' */
/** @import {Child} from '../dom.js' */
/** @import {Branch} from '../figures/trees.js' */
import {STACK_BROKEN, STACK_TOO_DEEP} from '../capture/samples.js';
import {button, element} from '../dom.js';
import {Tree} from '../figures/trees.js';
import {counted, estimatedBytes, formatPlace, formatShare, shortPath} from '../format.js';
import {fittedCode} from '../names.js';
import {formatInFull} from './metrics.js';
import {remark} from './parts.js';

/** How many frames a tree shows at first along its largest branch, and how many more with each click. */
const FIRST_FRAMES = 6;
const MORE_FRAMES = 20;
const FIRST_BRANCHES = 5;

/** @param {Frame} frame */
function frameCells(frame) {
    return [
        element('span', {}, fittedCode(frame.name)),
        ' ',
        element(
            'small',
            {title: frame.line ? `${frame.file}:${frame.line}` : frame.module},
            frame.isInlined && 'inlined, ',
            formatPlace(frame) || shortPath(frame.module),
        ),
    ];
}

/** @param {Frame} frame */
function frameLine(frame, isSite = false) {
    return element('li', {class: isSite ? 'frame site' : 'frame'}, ...frameCells(frame));
}

/**
 * A line that a click replaces with others.
 * @param {string} text @param {() => HTMLElement[]} makeLines
 */
function foldedLine(text, makeLines) {
    const unfold = () => line.replaceWith(...makeLines());
    const line = element('li', {class: 'folded'}, button({class: 'link'}, unfold, text));
    return line;
}

/** @param {Frame[]} frames */
function foldedFrames(frames, text = counted(frames.length, 'library frame')) {
    const makeLines = () => frames.map(frame => frameLine(frame));
    return frames.length > 1 ? [foldedLine(text, makeLines)] : makeLines();
}

/** @param {App} app @param {number} sample */
export function backtraceOf({capture: {stacks, samples}}, sample) {
    const frames = stacks.backtrace(samples.stacks[sample]);
    const site = frames.length - stacks.backtrace(stacks.sites[samples.stacks[sample]]).length;
    const lines = foldedFrames(frames.slice(0, site), `${site} frames of libraries and wrappers`);
    for (let first = site, end = site; first < frames.length; first = ++end) {
        while (first > site && frames[end]?.isOfLibrary) end++;
        lines.push(...foldedFrames(frames.slice(first, end)));
        if (end < frames.length) lines.push(frameLine(frames[end], end === site));
    }
    const flags = samples.flags[sample];
    const ending =
        flags & STACK_TOO_DEEP
            ? 'The outer frames are missing: the stack was too deep.'
            : flags & STACK_BROKEN
              ? 'It stops at code that could not be unwound.'
              : !frames.length && 'None was recorded.';
    return element('div', {}, element('ol', {class: 'backtrace'}, ...lines), ending && remark(ending));
}

class CallerList {
    /** @param {App} app @param {Uint32Array} chosen */
    constructor(app, chosen) {
        this.selection = app.selection();
        this.tree = new Tree(app.capture, chosen, true, true);
    }

    /**
     * A branch's callers: in a plain list for as long as there is only one.
     * @param {Branch} start @param {number} room in lines
     * @returns {HTMLElement[]}
     */
    linesAbove(start, room) {
        const lines = [];
        for (let branch = start; ; room--) {
            const callers = this.tree.childrenOf(branch);
            const from = branch;
            if (!callers.length) return lines;
            if (room <= 0) return [...lines, foldedLine('more callers', () => this.linesAbove(from, MORE_FRAMES))];
            if (callers[0].tally.samples < branch.tally.samples) return [...lines, ...this.forks(callers, room)];
            [branch] = callers;
            lines.push(
                ...foldedFrames(branch.folded),
                frameLine(/** @type {Frame} */ (branch.frame), branch.depth === 1),
            );
        }
    }

    /**
     * @param {Branch[]} callers @param {number} room for the largest, which starts open
     * @returns {HTMLElement[]}
     */
    forks(callers, room, count = FIRST_BRANCHES) {
        const rest = callers.slice(count);
        const lines = callers.slice(0, count).map((caller, i) => this.fork(caller, i ? 0 : room - 2));
        return rest.length
            ? [...lines, foldedLine(`and ${rest.length} more`, () => this.forks(rest, 0, MORE_FRAMES))]
            : lines;
    }

    /** @param {Branch} branch @param {number} room */
    fork(branch, room) {
        const estimate = branch.tally.estimate(this.selection.coarseness, false, this.selection.zLow);
        const share = formatShare(estimate.bytes.value, this.tree.root.tally.bytes.estimate);
        const summary = element(
            'summary',
            {class: branch.depth === 1 ? 'frame site' : 'frame', title: formatInFull(estimate)},
            element('b', {title: estimatedBytes(estimate.bytes)}, share),
            ...frameCells(/** @type {Frame} */ (branch.frame)),
        );
        const details = element('details', {open: room > 0 ? '' : undefined}, summary);
        const fillIn = (/** @type {number} */ lines) =>
            details.children.length > 1 ||
            details.append(element('ol', {class: 'backtrace'}, ...this.linesAbove(branch, lines)));
        if (room > 0) fillIn(room);
        summary.addEventListener('click', () => fillIn(FIRST_FRAMES));
        return element(
            'li',
            {},
            branch.folded.length > 0 && element('ol', {class: 'backtrace'}, ...foldedFrames(branch.folded)),
            details,
        );
    }
}

/**
 * From the sites of some samples outwards, with each caller's share of their bytes.
 * @param {App} app @param {Uint32Array} chosen
 * @returns {Child}
 */
export function callersOf(app, chosen) {
    const list = new CallerList(app, chosen);
    return element('ol', {class: 'backtrace'}, ...list.linesAbove(list.tree.root, FIRST_FRAMES));
}
