// Finds calls by their function, and allocations by their type or by a function in their backtrace.
/** @import {Capture} from '../capture/capture.js' */
/** @import {Heap} from './heap.js' */
/** @import {Pick} from '../state.js' */
import {formsOf} from '../names.js';
import {indicesWhere} from '../sorted.js';

/**
 * A query that equals a name matches only that name. Any other query matches as a substring of a name, or of one of
 * its shorter forms. Case is ignored.
 * @param {Capture} capture @param {string} query
 */
function matcherFor({facts, stacks}, query) {
    const wanted = query.toLowerCase();
    const isSame = (/** @type {string} */ name) => [wanted, `~${wanted}`].includes(name.toLowerCase());
    const isWholeName = [facts.functions, facts.types, stacks.frames].some(list => list.some(({name}) => isSame(name)));
    return isWholeName
        ? isSame
        : (/** @type {string} */ name) => formsOf(name).some(form => form.toLowerCase().includes(wanted));
}

export class Search {
    /** @param {Heap} heap @param {string} query */
    constructor(heap, query) {
        const {facts, spans, samples, stacks} = (this.capture = heap.capture);
        const matches = matcherFor(heap.capture, query);
        const functions = facts.functions.map(({name}) => matches(name));
        const types = facts.types.map(({name}) => matches(name));
        const frames = stacks.frames.map(({name}) => matches(name));
        const nodes = stacks.passThrough(node => frames[stacks.frameIds[node]]);

        this.calls = indicesWhere(spans.count, span => functions[spans.functions[span]]);
        if (heap.threads.includes(false))
            this.calls = this.calls.filter(span => heap.threads[spans.placeOf(span).thread]);
        this.spans = spans.part(this.calls);
        this.isHighlighted = samples.kinds.map(
            (_, i) => +(heap.hasMark(i) && (types[samples.types[i]] || nodes[samples.stacks[i]] > 0)),
        );
        // If any calls match, step through those, and skip the allocations that match only by backtrace.
        this.marks = indicesWhere(
            samples.count,
            i => this.isHighlighted[i] > 0 && (!this.calls.length || types[samples.types[i]]),
        );
        this.count = this.calls.length + this.marks.length;
    }

    /**
     * @param {(time: number, rank: number) => void} visit `rank` is unique, and orders matches with equal times
     */
    each(visit) {
        const {spans, samples} = this.capture;
        for (const span of this.calls) visit(spans.starts[span], span);
        for (const sample of this.marks) visit(samples.times[sample], spans.count + sample);
    }

    /** @param {Pick} pick */
    keyOf({what, index}) {
        const {spans, samples} = this.capture;
        return what === 'call' ? [spans.starts[index], index] : [samples.times[index], spans.count + index];
    }

    /**
     * The pick's position among the matches, from 1, or 0 if it is not a match.
     * @param {Pick | null} pick
     */
    numberOf(pick) {
        if (!pick || !(pick.what === 'call' ? this.calls : this.marks).includes(pick.index)) return 0;
        const [pickTime, pickRank] = this.keyOf(pick);
        let number = 0;
        this.each((time, rank) => (number += +((time - pickTime || rank - pickRank) <= 0)));
        return number;
    }

    /**
     * The match after or before `origin`, which is a pick or a time. It wraps around.
     * @param {Pick | number} origin @param {1 | -1} direction
     * @returns {Pick | null}
     */
    step(origin, direction) {
        const [originTime, originRank] =
            typeof origin === 'number' ? [origin, -direction * Infinity] : this.keyOf(origin);
        let bestTime = direction * Infinity;
        let bestRank = -1;
        this.each((time, rank) => {
            if (
                direction * (time - originTime || rank - originRank) > 0 &&
                direction * (time - bestTime || rank - bestRank) < 0
            ) {
                bestTime = time;
                bestRank = rank;
            }
        });
        if (bestRank < 0) return this.count ? this.step(-direction * Infinity, direction) : null;
        const callCount = this.capture.spans.count;
        return bestRank < callCount ? {what: 'call', index: bestRank} : {what: 'mark', index: bestRank - callCount};
    }
}
