// Where each thread's flame chart lies, in CSS pixels from the top of the first.
/** @import {Heap} from '../figures/heap.js' */
import {firstAbove} from '../sorted.js';

export const HEADER_HEIGHT = 22;
export const ROW_HEIGHT = 18;
/** A folded lane has a row with all its marks, and under that a squashed picture of its outer calls. */
export const THIN_ROW_HEIGHT = 2;
export const MAX_THIN_ROWS = 8;
const PADDING = 4;
/** With more rows than this in total, the lanes start folded, except one that has most of the calls and samples. */
const ROWS_BEFORE_FOLDING = 40;
const MAIN_LANE_SHARE = 0.75;

/**
 * @typedef {object} Lane
 * @property {number} thread
 * @property {boolean} startsProcess
 * @property {boolean} isFolded
 * @property {number} rows when it is not folded
 * @property {number} top
 * @property {number} height
 * @property {number} bytes that it allocated
 * @property {Uint32Array} marks its samples
 * @property {Float64Array} times the times of `marks`
 */

export class Lanes {
    /** @param {Heap} heap @param {number[]} toggled */
    constructor(heap, toggled) {
        const {facts, samples, spans, sampleDepths} = (this.capture = heap.capture);
        const threads = facts.threads.map(({process}, thread) => ({
            thread,
            process,
            rows: spans.depthOf(thread),
            marks: /** @type {number[]} */ ([]),
        }));
        for (let i = 0; i < samples.count; i++) {
            if (!heap.hasMark(i)) continue;
            const owner = threads[samples.threads[i]];
            owner.marks.push(i);
            owner.rows = Math.max(owner.rows, sampleDepths[i] + 1);
        }
        const shown = threads
            .filter(({rows, thread}) => rows > 0 && heap.threads[thread])
            .sort((a, b) => a.process - b.process);
        const areMany = shown.reduce((sum, {rows}) => sum + rows + 1, 0) > ROWS_BEFORE_FOLDING;
        const eventCount = shown.reduce((sum, {marks, thread}) => sum + marks.length + spans.countOf(thread), 0);
        this.height = 0;
        /** @type {Lane[]} */
        this.all = shown.map(({thread, process, rows, marks}, i) => {
            const isMain = spans.countOf(thread) + marks.length >= MAIN_LANE_SHARE * eventCount;
            const isFolded = (areMany && !isMain) !== toggled.includes(thread);
            const thinRows = Math.min(MAX_THIN_ROWS, spans.depthOf(thread));
            const height =
                HEADER_HEIGHT + PADDING + (isFolded ? ROW_HEIGHT + thinRows * THIN_ROW_HEIGHT : rows * ROW_HEIGHT);
            this.height += height;
            return {
                thread,
                startsProcess: process !== shown[i - 1]?.process,
                isFolded,
                rows,
                top: this.height - height,
                height,
                bytes: marks.reduce((sum, mark) => sum + samples.sizes[mark] * samples.weights[mark], 0),
                marks: Uint32Array.from(marks),
                times: Float64Array.from(marks, mark => samples.times[mark]),
            };
        });
        this.tops = this.all.map(lane => lane.top);
        this.byThread = new Map(this.all.map(lane => [lane.thread, lane]));
    }

    /** @param {number} top @param {number} bottom */
    between(top, bottom) {
        return this.all.slice(Math.max(0, firstAbove(this.tops, top) - 1), firstAbove(this.tops, bottom));
    }

    /**
     * The row that a call or a mark is drawn in, if it is drawn.
     * @param {import('../state.js').Pick} pick
     */
    rowOf({what, index}) {
        const {spans, samples, sampleDepths} = this.capture;
        const {thread, depth} =
            what === 'call' ? spans.placeOf(index) : {thread: samples.threads[index], depth: sampleDepths[index]};
        const lane = this.byThread.get(thread);
        return lane && {lane, top: lane.top + HEADER_HEIGHT + (lane.isFolded ? 0 : depth * ROW_HEIGHT)};
    }
}
