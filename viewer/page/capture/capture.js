// All that the page was given. Nothing changes it.
/** @import {Columns, Facts} from './payload.js' */
/** @import {Coarseness} from '../figures/estimate.js' */
import {readGauges} from './gauges.js';
import {KINDS, Samples} from './samples.js';
import {Spans} from './spans.js';
import {Stacks} from './stacks.js';

export class Capture {
    /** @param {{facts: Facts, columns: Columns}} payload */
    constructor({facts, columns}) {
        this.facts = facts;
        this.spans = new Spans(columns);
        this.samples = new Samples(columns);
        this.stacks = new Stacks(columns, facts.texts);
        this.gauges = readGauges(facts, columns.readings);
        this.sampleDepths = this.samples.findDepths(this.spans);
        this.kinds = KINDS.filter((_, kind) => this.samples.kinds.includes(kind));
        /** @type {Coarseness} */
        this.coarseness = {
            isSampled: facts.coarseness.isSampled || facts.thinning > 0,
            meanBytes: Math.max(facts.coarseness.meanBytes, facts.thinning),
            callWeight: facts.coarseness.callWeight ?? Infinity,
        };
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
