// The blocks of the row or the branch that is highlighted.
/** @import {Capture} from '../capture/capture.js' */
/** @import {Highlight} from '../state.js' */
/** @import {Heap, Selection} from './heap.js' */
/** @import {Series} from './series.js' */
import {describeGroup, grouper} from './groups.js';
import {Tree} from './trees.js';

/** @param {Capture} capture @param {Selection} selection @param {Highlight} highlight */
function resolve(capture, {samples}, {by, id}) {
    if (by !== 'flames' && by !== 'callers') {
        const groupOf = grouper(capture, by);
        return {name: describeGroup(capture, by, id).name, chosen: samples.filter(i => groupOf(i) === id)};
    }
    const [{frame, strands}] = new Tree(capture, samples, by === 'callers').trailTo(id).slice(-1);
    const sites = new Set(strands.map(({site}) => site));
    const chosen = samples.filter(i => sites.has(capture.stacks.sites[capture.samples.stacks[i]]));
    return {name: frame?.name ?? 'all', chosen};
}

/** @param {Heap} heap @param {Series} series @param {Selection} selection @param {Highlight} highlight */
export function findHighlighted({capture, events}, series, selection, highlight) {
    const {name, chosen} = resolve(capture, selection, highlight);
    const isHighlighted = new Uint8Array(capture.samples.count);
    for (const sample of chosen) isHighlighted[sample] = 1;
    return {name, samples: chosen, isHighlighted, live: series.sum(events.filter(event => isHighlighted[event >>> 1]))};
}
