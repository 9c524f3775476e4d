// The filtered blocks of one kind of memory over time, and which of them each metric counts. This mirrors
// tool/report/heap_profile.c.
/** @import {Capture} from '../capture/capture.js' */
/** @import {Coarseness} from './estimate.js' */
/** @import {Filter} from './filters.js' */
import {firstAbove, firstAtLeast, indicesWhere} from '../sorted.js';
import {Z_95, zForMany} from './estimate.js';
import {wantedSamples, wantedThreads} from './filters.js';
import {RunningSums} from './running_sums.js';

export const METRICS = /** @type {const} */ (['allocated', 'survived', 'live', 'peak', 'churn', 'lost', 'held']);
/** Those that need a leak scan. */
export const SCAN_METRICS = ['lost', 'held'];

/**
 * @typedef {typeof METRICS[number]} Metric
 * @typedef {{from: number, to: number}} Range both ends included
 * @typedef {{samples: Uint32Array, coarseness: Coarseness, zLow: number}} Selection
 */

/**
 * @param {Capture} capture
 * @param {Uint32Array} events some of samples.events
 * @param {(sample: number) => number} [seriesOf]
 */
export function sumEvents({samples, facts}, events, seriesOf, seriesCount = 1) {
    const times = new Float64Array(events.length);
    const amounts = new Float64Array(events.length);
    const series = new Uint8Array(events.length);
    // A block from before a ring's window is counted from the window's start.
    const keptFrom = facts.threads.map(thread => facts.processes[thread.process].keptFrom);
    for (let i = 0, time = 0; i < events.length; i++) {
        const sample = events[i] >>> 1;
        const isEnd = events[i] & 1;
        times[i] = time = Math.max(
            time,
            keptFrom[samples.threads[sample]],
            isEnd ? samples.ends[sample] : samples.times[sample],
        );
        amounts[i] = (isEnd ? -1 : 1) * samples.sizes[sample] * samples.weights[sample];
        series[i] = seriesOf ? seriesOf(sample) : 0;
    }
    return new RunningSums(times, amounts, series, seriesCount);
}

export class Heap {
    /** @param {Capture} capture @param {number} memory @param {Filter[]} filters */
    constructor(capture, memory, filters) {
        this.capture = capture;
        this.memory = capture.memories[memory];
        this.threads = wantedThreads(capture, filters);
        const isWanted = wantedSamples(capture, filters);
        this.holds = (/** @type {number} */ sample) =>
            capture.sampleMemories[sample] === memory && isWanted[sample] > 0;
        /** `report` on the heap also reads the other kinds of memory. */
        this.isSeen = memory ? this.holds : (/** @type {number} */ sample) => isWanted[sample] > 0;
        this.events = capture.samples.events.filter(event => this.holds(event >>> 1));
        this.live = sumEvents(capture, this.events);
        this.peak = this.peakWithin(capture.whole);
    }

    /**
     * Whether the timeline shows it.
     * @param {number} sample
     */
    hasMark(sample) {
        const {samples, facts} = this.capture;
        return this.holds(sample) && samples.isNew(sample) && samples.times[sample] >= facts.from;
    }

    /** @param {Range} range */
    peakWithin(range) {
        const [from, to] = [Math.max(range.from, this.capture.facts.from), range.to];
        const before = firstAtLeast(this.live.times, from);
        const events = this.live.peakAmong(before, firstAbove(this.live.times, to));
        return {events, time: events === before ? from : this.live.times[events - 1], bytes: this.live.totals[events]};
    }

    /**
     * @param {Metric} metric @param {Range} range
     * @returns {(sample: number) => boolean}
     */
    testFor(metric, range) {
        const {samples} = this.capture;
        const {times, ends, freers, count} = samples;
        const {duration, shortLifetime} = this.capture.facts;
        const {from, to} = range;
        // If the range reaches the end of the capture, "live" means not freed when the process ended.
        const outlasts = (/** @type {number} */ i) => (to < duration ? ends[i] > to : freers[i] < 0);
        const isAllocated = (/** @type {number} */ i) => times[i] >= from && times[i] <= to && samples.isNew(i);
        switch (metric) {
            case 'allocated':
                return isAllocated;
            case 'survived':
                return i => times[i] >= from && times[i] <= to && outlasts(i);
            case 'live':
                return i => times[i] <= to && outlasts(i);
            case 'churn':
                return i => isAllocated(i) && freers[i] >= 0 && ends[i] - times[i] < shortLifetime;
            case 'lost':
                return i => times[i] >= from && times[i] <= to && this.capture.isLost(i);
            case 'held':
                return i => times[i] >= from && times[i] <= to && samples.chains[i] > 0;
            case 'peak': {
                const isLive = new Uint8Array(count);
                for (const event of this.events.subarray(0, this.peakWithin(range).events))
                    isLive[event >>> 1] = ~event & 1;
                return i => isLive[i] === 1;
            }
        }
    }

    /**
     * @param {Metric} metric @param {Range} range
     * @returns {Selection}
     */
    select(metric, range) {
        const {samples, facts} = this.capture;
        const {coarseness} = this.memory;
        const test = this.testFor(metric, range);
        // A peak is the largest of as many estimates as there were samples, so it tends to be too high.
        const zLow =
            metric === 'peak' && coarseness.isSampled
                ? zForMany(
                      samples.times.reduce(
                          (seen, time, i) => seen + +(time <= range.to && this.isSeen(i)),
                          facts.earlierSamples,
                      ),
                  )
                : Z_95;
        return {samples: indicesWhere(samples.count, i => this.holds(i) && test(i)), coarseness, zLow};
    }

    /**
     * What a call and its callees allocated.
     * @param {number} span
     * @returns {Selection}
     */
    selectInside(span) {
        const {samples, spans, sampleDepths} = this.capture;
        const {thread, depth} = spans.placeOf(span);
        const test = this.testFor('allocated', {from: spans.starts[span], to: spans.ends[span]});
        const isInside = (/** @type {number} */ i) =>
            samples.threads[i] === thread && sampleDepths[i] > depth && test(i);
        return {
            samples: indicesWhere(samples.count, i => this.holds(i) && isInside(i)),
            coarseness: this.memory.coarseness,
            zLow: Z_95,
        };
    }
}
