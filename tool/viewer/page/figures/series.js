// Gives a colour to each of the few types or sites that matter most, and sums the charts by those colours.
/** @import {Heap} from './heap.js' */
import {fitName} from '../names.js';
import {UNKNOWN_TYPE, grouper, tallyBy} from './groups.js';
import {sumEvents} from './heap.js';

/** The series of all the groups that have no colour of their own. */
export const OTHER_SERIES = 8;
/** In letters. */
const NAME_ROOM = 26;

/**
 * Ranks the groups by their shares of the allocated bytes, of the peak, and of the bytes never freed.
 * @param {Heap} heap @param {(sample: number) => number} groupOf
 */
function rankGroups(heap, groupOf) {
    /** @type {Map<number, number>} */
    const scores = new Map();
    for (const metric of /** @type {const} */ (['allocated', 'peak', 'live'])) {
        const tallies = [...tallyBy(heap.capture, heap.select(metric, heap.capture.whole).samples, groupOf)];
        // The lower bound keeps a tiny leak from ranking high just because it is the only one.
        const total = Math.max(
            heap.peak.bytes / 2,
            tallies.reduce((sum, [, tally]) => sum + tally.bytes.estimate, 1),
        );
        for (const [id, tally] of tallies) scores.set(id, (scores.get(id) ?? 0) + tally.bytes.estimate / total);
    }
    return [...scores].sort((a, b) => b[1] - a[1]).map(([id]) => id);
}

export class Series {
    /** @param {Heap} heap @param {'type' | 'site'} grouping */
    constructor(heap, grouping) {
        const {samples, facts} = (this.capture = heap.capture);
        const groupOf = grouper(heap.capture, grouping);
        const ranked = rankGroups(heap, groupOf);
        const places = grouping === 'type' ? facts.types : facts.sites;
        const known = ranked.filter(id => grouping === 'site' || places[id].name !== UNKNOWN_TYPE);
        this.grouping = grouping;
        /** The group of each series. */
        this.groups = known.slice(0, OTHER_SERIES);
        const others = [known.length > OTHER_SERIES && 'others', known.length < ranked.length && UNKNOWN_TYPE].filter(
            Boolean,
        );
        /** The name of each series. That of OTHER_SERIES is empty if it has no samples. */
        this.names = this.groups.map(id => {
            const {name, line} = places[id];
            const isRepeated = line && this.groups.some(other => other !== id && places[other].name === name);
            return fitName(name, NAME_ROOM, 2 * NAME_ROOM) + (isRepeated ? `:${line}` : '');
        });
        this.names[OTHER_SERIES] = others.join(' and ');
        this.ofGroup = new Uint8Array(places.length).fill(OTHER_SERIES);
        this.groups.forEach((group, series) => (this.ofGroup[group] = series));
        this.ofSample = samples.kinds.map((_, sample) => this.ofGroup[groupOf(sample)]);
        this.live = this.sum(heap.events);
        const allocations = heap.events.filter(event => !(event & 1) && heap.hasMark(event >>> 1));
        this.allocated = this.sum(allocations);
    }

    /** @param {Uint32Array} events */
    sum(events) {
        return sumEvents(this.capture, events, sample => this.ofSample[sample], OTHER_SERIES + 1);
    }
}
