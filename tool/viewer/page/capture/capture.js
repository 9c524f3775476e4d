// All the data of the page. It is read-only.
/** @import {Columns, Facts} from './payload.js' */
import {formatDuration} from '../format.js';
import {readShortNames} from '../names.js';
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
        this.gaugeColumns = {readings: columns.readings, gaps: columns.gaps};
        this.sampleDepths = this.samples.findDepths(this.spans, facts.functions);
        const {memories, ofSample} = findMemories(facts, this.samples);
        this.memories = memories;
        this.sampleMemories = ofSample;
        /** The range that the figures cover when none is selected. */
        this.whole = {from: facts.askedFrom, to: facts.to};
        /** Whether --from or --to chose a part of the capture. */
        this.isWindow = facts.askedFrom > 0 || facts.to < facts.duration;
        this.gauges = readGauges(this, () => true).filter(gauge => gauge.times.length > 0);
        /** The first stands for the blocks that no leak scan saw. */
        this.holders = ['(not scanned)', ...new Set(facts.chains.map(({holder}) => holder))];
        readShortNames(columns.shortNames, facts.texts);
    }

    /** @param {number} span */
    functionOf(span) {
        return this.facts.functions[this.spans.functions[span]];
    }

    /**
     * A call of which the span is only a piece took at least this long.
     * @param {number} span
     */
    formatDurationOf(span) {
        const {spans} = this;
        const isWhole = !spans.isResumed(span) && ['returned', 'unwound'].includes(spans.endingOf(span));
        return `${isWhole || this.functionOf(span).kind === 'inferred' ? '' : '≥ '}${formatDuration(spans.durationOf(span))}`;
    }

    /**
     * Whether a call computed, waited or took page faults, in the words of `calls --slowest`; or '' if that is unknown.
     * @param {number} span
     */
    timeSpentBy(span) {
        return this.facts.texts[this.spans.timesSpent.get(span) ?? 0].replaceAll(' us', ' µs');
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

    /**
     * How a leak scan reached it, if one saw it.
     * @param {number} sample
     * @returns {Facts['chains'][number] | undefined}
     */
    chainOf(sample) {
        return this.facts.chains[this.samples.chains[sample] - 1];
    }

    /** @param {number} sample */
    isLost(sample) {
        return this.samples.chains[sample] > 0 && !!this.chainOf(sample)?.state && this.samples.freers[sample] < 0;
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
