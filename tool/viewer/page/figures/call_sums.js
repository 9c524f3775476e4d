// Sums calls by function, as tool/report/call_profile.c does, for the parts of the page that the user chooses.
/** @import {Capture} from '../capture/capture.js' */
/** @import {CallFigures} from '../capture/payload.js' */
/** @import {Heap, Range} from './heap.js' */
import {firstAtLeast} from '../sorted.js';

/** @typedef {{calls: number, total: number, self: number, bytes: number, durations: number[], longestSpan: number}} CallSum */

export class CallSums {
    /** @type {Map<number, CallSum>} by function */
    sums = new Map();

    /**
     * @param {Capture} capture @param {Range} range a call counts if it begins there
     * @param {Map<number, number>} ownBytes by span, without its callees'
     */
    constructor(capture, range = {from: 0, to: Infinity}, ownBytes = new Map()) {
        this.capture = capture;
        this.range = range;
        this.ownBytes = ownBytes;
        /** By function: how many of its counted calls are open. */
        this.opens = new Uint32Array(capture.facts.functions.length);
    }

    /** @param {number} span */
    isCounted(span) {
        const start = this.capture.spans.starts[span];
        return start >= this.range.from && start <= this.range.to;
    }

    /** @param {{span: number, calleeTime: number, bytes: number}} call */
    count({span, calleeTime, bytes}) {
        const {spans} = this.capture;
        const id = spans.functions[span];
        const duration = spans.durationOf(span);
        let sum = this.sums.get(id);
        if (!sum) this.sums.set(id, (sum = {calls: 0, total: 0, self: 0, bytes: 0, durations: [], longestSpan: span}));
        sum.calls += +!spans.isResumed(span);
        sum.self += duration - calleeTime;
        sum.durations.push(duration);
        if (duration > spans.durationOf(sum.longestSpan)) sum.longestSpan = span;
        // Time and bytes in a recursive call count once.
        if (--this.opens[id] > 0) return;
        sum.total += duration;
        sum.bytes += bytes;
    }

    /**
     * Adds some neighbouring spans of one level, with all the calls inside them.
     * @param {number} first @param {number} end
     */
    add(first, end) {
        if (first === end) return this;
        const {spans} = this.capture;
        const {thread, depth} = spans.placeOf(first);
        const levels = [[first, end]];
        for (let deeper = depth + 1; deeper <= spans.depthOf(thread); deeper++) {
            const [low, high] = spans.level(thread, deeper);
            levels.push([firstAtLeast(spans.starts, spans.starts[first], low, high), high]);
        }
        /** @type {{span: number, calleeTime: number, bytes: number}[]} */
        const open = [];
        for (;;) {
            const level = levels[open.length];
            const call = open.at(-1);
            if (level[0] < level[1] && (!call || spans.ends[level[0]] <= spans.ends[call.span])) {
                const span = level[0]++;
                // A wait is a part of its call's own time.
                if (this.capture.functionOf(span).kind === 'wait') continue;
                open.push({span, calleeTime: 0, bytes: this.ownBytes.get(span) ?? 0});
                this.opens[spans.functions[span]] += +this.isCounted(span);
                continue;
            }
            if (!call) return this;
            open.pop();
            if (this.isCounted(call.span)) this.count(call);
            const caller = open.at(-1);
            if (!caller) continue;
            caller.calleeTime += spans.durationOf(call.span);
            caller.bytes += call.bytes;
        }
    }
}

/**
 * By function: the figures of the calls on the page that begin in a range, in the threads that the filters keep.
 * @param {Heap} heap @param {Range} range
 * @returns {Map<number, CallFigures>}
 */
export function figuresWithin(heap, range) {
    const {capture} = heap;
    const {spans, samples, facts} = capture;
    /** @type {Map<number, number>} */
    const ownBytes = new Map();
    for (const sample of heap.select('allocated', capture.whole).samples) {
        const span = capture.spanAround(sample);
        ownBytes.set(span, (ownBytes.get(span) ?? 0) + samples.sizes[sample] * samples.weights[sample]);
    }
    const all = new CallSums(capture, range, ownBytes);
    heap.threads.forEach((isWanted, thread) => {
        const [first, end] = spans.level(thread, 0);
        if (isWanted) all.add(first, end);
    });
    const traced = [...all.sums].filter(([id]) => facts.functions[id].figures);
    return new Map(
        traced.map(([id, {durations, calls, total, self, bytes}]) => {
            const sorted = Float64Array.from(durations).sort();
            const [median, p99, longest] = [50, 99, 100].map(
                percent => sorted[Math.ceil((percent * sorted.length) / 100) - 1],
            );
            return [id, {calls, total, self, bytes, median, p99, longest, isMedianExact: true}];
        }),
    );
}
