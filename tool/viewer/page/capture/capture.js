// All the data of the page. It is read-only.
/** @import {Columns, Facts} from './payload.js' */
import {readGauges} from './gauges.js';
import {findMemories} from './memories.js';
import {Samples} from './samples.js';
import {Spans} from './spans.js';
import {Stacks} from './stacks.js';

export class Capture {
    /** @param {{facts: Facts, columns: Columns}} payload */
    constructor({facts, columns}) {
        this.facts = facts;
        this.spans = new Spans(columns);
        this.samples = new Samples(columns);
        this.stacks = new Stacks(columns, facts.texts);
        this.gauges = readGauges(facts, columns.readings, columns.gaps);
        this.sampleDepths = this.samples.findDepths(this.spans, facts.functions);
        const {memories, ofSample} = findMemories(facts, this.samples);
        this.memories = memories;
        this.sampleMemories = ofSample;
        /** The range that the figures cover when none is selected. */
        this.whole = {from: facts.askedFrom, to: facts.to};
    }

    /** @param {number} span */
    functionOf(span) {
        return this.facts.functions[this.spans.functions[span]];
    }

    /** @param {number} index */
    processName(index) {
        const {name, pid} = this.facts.processes[index];
        return `${name} (${pid})`;
    }

    /** @param {number} index */
    threadName(index) {
        const {name, tid} = this.facts.threads[index];
        return `${name} (${tid})`;
    }

    /** @param {number} sample */
    typeName(sample) {
        return this.facts.texts[this.samples.typeNames[sample]];
    }

    /** @param {number} sample */
    siteOf(sample) {
        return this.facts.sites[this.samples.sites[sample]];
    }

    /**
     * The innermost span around a sample, or -1.
     * @param {number} sample
     */
    spanAround(sample) {
        return this.spans.near(this.samples.threads[sample], this.sampleDepths[sample] - 1, this.samples.times[sample]);
    }
}
