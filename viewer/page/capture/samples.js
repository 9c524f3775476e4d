// The sampled allocations, in the order in which they were made.
/** @import {Columns} from './payload.js' */
/** @import {Spans} from './spans.js' */
import {gallop} from '../sorted.js';
import {readReals} from './payload.js';

/** In the order of enum memory_kind. They overlap, and so are never summed. */
export const KINDS = /** @type {const} */ (['heap', 'pool', 'mapping']);
/** Of enum sample_flag. */
export const STACK_TOO_DEEP = 2;
export const STACK_BROKEN = 4;

export class Samples {
    /** @param {Columns} columns */
    constructor(columns) {
        let time = 0;
        this.count = columns.sampleSteps.length;
        this.times = columns.sampleSteps.map(step => (time += step % 2 ? (1 - step) / 2 : step / 2));
        /** The time of the free, or of the process's end. */
        this.ends = columns.sampleLives.map((life, i) => this.times[i] + life);
        this.sizes = columns.sampleSizes;
        this.weights = readReals(columns.sampleWeights);
        this.threads = new Uint32Array(columns.sampleThreads);
        /** The thread that freed it, or -1. */
        this.freers = new Int32Array(columns.sampleFreers).map(freer => freer - 1);
        this.kinds = new Uint8Array(columns.sampleKinds);
        this.flags = new Uint8Array(columns.sampleFlags);
        this.stacks = new Uint32Array(columns.sampleStacks);
        this.sites = new Uint32Array(columns.sampleSites);
        this.types = new Uint32Array(columns.sampleTypes);
        // These four are places among the texts.
        this.typeNames = new Uint32Array(columns.sampleTypeNames);
        this.evidence = new Uint32Array(columns.sampleEvidence);
        this.pools = new Uint32Array(columns.samplePools);
        this.tasks = new Uint32Array(columns.sampleTasks);
        let begun = 0;
        /** All allocations and ends, in order: twice the sample, plus one for its end. */
        this.events = new Uint32Array(columns.order).map(back => (back ? 2 * (begun - back) + 1 : 2 * begun++));
    }

    /**
     * For each sample, how many spans were open around it.
     * @param {Spans} spans
     */
    findDepths(spans) {
        const {starts, ends, levelOffsets, threadOffsets} = spans;
        const cursors = levelOffsets.slice();
        return this.threads.map((thread, sample) => {
            const time = this.times[sample];
            let low = threadOffsets[thread];
            for (let high = threadOffsets[thread + 1]; low < high; ) {
                const level = (low + high) >>> 1;
                const span = (cursors[level] = gallop(ends, time, cursors[level], levelOffsets[level + 1]));
                if (span < levelOffsets[level + 1] && starts[span] <= time) low = level + 1;
                else high = level;
            }
            return low - threadOffsets[thread];
        });
    }
}
