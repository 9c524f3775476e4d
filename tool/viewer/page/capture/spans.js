// The calls, in order of thread, then depth, then time. A level is one depth of one thread: its spans never overlap.
/** @import {Columns} from './payload.js' */
import {firstAbove, firstAtLeast} from '../sorted.js';

/** In the order of enum span_end. */
const ENDINGS = /** @type {const} */ (['returned', 'unwound', 'suspended', 'cut', 'split']);

/** @param {Float64Array} sizes */
function offsetsOf(sizes) {
    const offsets = new Uint32Array(sizes.length + 1);
    sizes.forEach((size, i) => (offsets[i + 1] = offsets[i] + size));
    return offsets;
}

/** @typedef {{starts: Float64Array, ends: Float64Array, functions: Uint32Array, levelOffsets: Uint32Array}} SpanLevels */

export class Spans {
    /** @param {Columns} columns */
    constructor(columns) {
        this.count = columns.spanGaps.length;
        this.functions = new Uint32Array(columns.spanFunctions);
        this.flags = new Uint8Array(columns.spanFlags);
        this.args = new Uint32Array(columns.spanArgs);
        const spent = columns.spanTimesSpent;
        /** @type {Map<number, number>} by span: the text that says whether it computed or waited */
        this.timesSpent = new Map();
        for (let at = 0; at < spent.length; at += 2) this.timesSpent.set(spent[at], spent[at + 1]);
        /** By level: its first span. */
        this.levelOffsets = offsetsOf(columns.levelSizes);
        /** By thread: its first level. */
        this.threadOffsets = offsetsOf(columns.threadDepths);
        const starts = (this.starts = columns.spanGaps);
        const ends = (this.ends = columns.spanDurations);
        for (let level = 0; level < columns.levelSizes.length; level++) {
            for (let i = this.levelOffsets[level], end = this.levelOffsets[level + 1], time = 0; i < end; i++) {
                starts[i] = time += starts[i];
                ends[i] = time += ends[i];
            }
        }
    }

    /** @param {number} thread */
    depthOf(thread) {
        return this.threadOffsets[thread + 1] - this.threadOffsets[thread];
    }

    /** @param {number} thread */
    countOf(thread) {
        return this.levelOffsets[this.threadOffsets[thread + 1]] - this.levelOffsets[this.threadOffsets[thread]];
    }

    /**
     * The first span of a level, and the one after its last.
     * @param {number} thread @param {number} depth
     */
    level(thread, depth) {
        const level = this.threadOffsets[thread] + depth;
        return depth >= 0 && depth < this.depthOf(thread)
            ? [this.levelOffsets[level], this.levelOffsets[level + 1]]
            : [0, 0];
    }

    /** @param {number} span */
    placeOf(span) {
        const level = firstAbove(this.levelOffsets, span) - 1;
        const thread = firstAbove(this.threadOffsets, level) - 1;
        return {thread, depth: level - this.threadOffsets[thread]};
    }

    /** @param {number} span */
    durationOf(span) {
        return this.ends[span] - this.starts[span];
    }

    /** @param {number} span */
    endingOf(span) {
        return ENDINGS[this.flags[span] >> 1];
    }

    /** @param {number} span */
    isResumed(span) {
        return (this.flags[span] & 1) === 1;
    }

    /**
     * The span of a level that is nearest to a time, and within `reach` of it; or -1.
     * @param {number} thread @param {number} depth @param {number} time
     */
    near(thread, depth, time, reach = 0) {
        const [first, end] = this.level(thread, depth);
        const next = firstAtLeast(this.ends, time, first, end);
        const ahead = next < end ? Math.max(0, this.starts[next] - time) : Infinity;
        const behind = next > first ? time - this.ends[next - 1] : Infinity;
        return first === end || Math.min(ahead, behind) > reach ? -1 : ahead <= behind ? next : next - 1;
    }

    /**
     * Returns -1 if the span has no caller.
     * @param {number} span
     */
    callerOf(span) {
        const {thread, depth} = this.placeOf(span);
        return this.near(thread, depth - 1, (this.starts[span] + this.ends[span]) / 2);
    }

    /**
     * Returns the first callee, and the index after the last.
     * @param {number} span
     */
    calleesOf(span) {
        const {thread, depth} = this.placeOf(span);
        const [first, end] = this.level(thread, depth + 1);
        return [
            firstAtLeast(this.starts, this.starts[span], first, end),
            firstAbove(this.ends, this.ends[span], first, end),
        ];
    }

    /**
     * Some of the spans, in the same levels.
     * @param {Uint32Array} chosen in order
     * @returns {SpanLevels}
     */
    part(chosen) {
        const starts = new Float64Array(chosen.length);
        const ends = new Float64Array(chosen.length);
        for (let i = 0; i < chosen.length; i++) {
            starts[i] = this.starts[chosen[i]];
            ends[i] = this.ends[chosen[i]];
        }
        return {
            starts,
            ends,
            functions: chosen.map(span => this.functions[span]),
            levelOffsets: this.levelOffsets.map(offset => firstAtLeast(chosen, offset)),
        };
    }
}
