// The sampled allocations, in the order in which they were made.
/** @import {Columns, TracedFunction} from './payload.js' */
/** @import {Spans} from './spans.js' */
import {gallop} from '../sorted.js';
import {readReals} from './payload.js';

/** Values of enum sample_flag. */
export const STACK_TOO_DEEP = 2;
export const STACK_BROKEN = 4;
export const RESERVED = 256;
const CARRIED = 128;

export class Samples {
    /** @param {Columns} columns */
    constructor(columns) {
        let time = 0;
        this.count = columns.sampleSteps.length;
        this.times = columns.sampleSteps.map(step => (time += step % 2 ? (1 - step) / 2 : step / 2));
        /** The time of the free, or of the process's end. */
        this.ends = columns.sampleLifetimes.map((lifetime, i) => this.times[i] + lifetime);
        this.sizes = columns.sampleSizes;
        this.weights = readReals(columns.sampleWeights);
        this.threads = new Uint32Array(columns.sampleThreads);
        /** The thread that freed it, or -1. */
        this.freers = new Int32Array(columns.sampleFreers).map(freer => freer - 1);
        /** How many traced calls were open around it, including those left off the page. */
        this.tracedDepths = new Uint32Array(columns.sampleDepths);
        /** Values of enum memory_kind. */
        this.kinds = new Uint8Array(columns.sampleKinds);
        this.flags = new Uint16Array(columns.sampleFlags);
        this.stacks = new Uint32Array(columns.sampleStacks);
        this.sites = new Uint32Array(columns.sampleSites);
        this.types = new Uint32Array(columns.sampleTypes);
        /** One more than an index into facts.chains, or 0 if no leak scan saw it. */
        this.chains = new Uint32Array(columns.sampleChains);
        // These four are indices into facts.texts.
        this.typeNames = new Uint32Array(columns.sampleTypeNames);
        this.evidence = new Uint32Array(columns.sampleEvidence);
        this.pools = new Uint32Array(columns.samplePools);
        this.tasks = new Uint32Array(columns.sampleTasks);
        let begun = 0;
        /** All allocations and ends, in order. Each is 2 * sample for an allocation, and 2 * sample + 1 for an end. */
        this.events = new Uint32Array(columns.order).map(back => (back ? 2 * (begun - back) + 1 : 2 * begun++));
    }

    /**
     * False for a block that is live but is not a new allocation: one from before a ring's window, or the part of a
     * mapping that munmap left.
     * @param {number} sample
     */
    isNew(sample) {
        return !(this.flags[sample] & CARRIED);
    }

    /**
     * For each sample, how many of the page's spans were open around it.
     * @param {Spans} spans @param {TracedFunction[]} functions
     */
    findDepths(spans, functions) {
        const {starts, ends, levelOffsets, threadOffsets} = spans;
        const cursors = levelOffsets.slice();
        return this.threads.map((thread, sample) => {
            const time = this.times[sample];
            let low = threadOffsets[thread];
            for (let high = threadOffsets[thread + 1]; low < high; ) {
                const level = (low + high) >>> 1;
                const span = (cursors[level] = gallop(ends, time, cursors[level], levelOffsets[level + 1]));
                const isOpen = span < levelOffsets[level + 1] && starts[span] <= time;
                // Times alone would put it inside a call that ended or began in the same tick of the clock.
                const isShallow = level - threadOffsets[thread] < this.tracedDepths[sample];
                if (isOpen && (isShallow || functions[spans.functions[span]].kind === 'inferred')) low = level + 1;
                else high = level;
            }
            return low - threadOffsets[thread];
        });
    }
}
