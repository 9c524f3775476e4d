// Groups a selection of samples into rows, or into a call tree.
/** @import {Capture} from '../capture/capture.js' */
/** @import {Place} from '../capture/payload.js' */
/** @import {Estimate} from './estimate.js' */
/** @import {Selection} from './heap.js' */
import {formatCount} from '../format.js';
import {Tally} from './estimate.js';

export const GROUPINGS = /** @type {const} */ (['site', 'type', 'size', 'thread', 'process']);

/**
 * @typedef {typeof GROUPINGS[number]} Grouping
 * @typedef {Place & Estimate & {id: number}} Row
 * @typedef {{path: number, tally: Tally, children: Branch[]}} Branch `path` is one of stacks.paths
 */

/**
 * @param {Capture} capture @param {Grouping} grouping
 * @returns {(sample: number) => number}
 */
export function grouper({samples, facts}, grouping) {
    if (grouping === 'process') return sample => facts.threads[samples.threads[sample]].process;
    const ids = {site: samples.sites, type: samples.types, size: samples.sizes, thread: samples.threads}[grouping];
    return sample => ids[sample];
}

/**
 * @param {Capture} capture @param {Grouping} grouping @param {number} id
 * @returns {Place}
 */
export function describeGroup(capture, grouping, id) {
    if (grouping === 'site' || grouping === 'type')
        return (grouping === 'site' ? capture.facts.sites : capture.facts.types)[id];
    const name =
        grouping === 'size'
            ? `${formatCount(id)} B`
            : grouping === 'thread'
              ? capture.threadName(id)
              : capture.processName(id);
    return {name, file: '', line: 0};
}

/** @param {Capture} capture @param {Uint32Array} chosen @param {(sample: number) => number} groupOf */
export function tallyBy({samples}, chosen, groupOf) {
    /** @type {Map<number, Tally>} */
    const tallies = new Map();
    for (const sample of chosen) {
        const id = groupOf(sample);
        let tally = tallies.get(id);
        if (!tally) tallies.set(id, (tally = new Tally()));
        tally.add(samples.sizes[sample], samples.weights[sample]);
    }
    return tallies;
}

/** @param {Capture} capture @param {Selection} selection */
export function totalOf({samples}, selection) {
    const tally = new Tally();
    for (const sample of selection.samples) tally.add(samples.sizes[sample], samples.weights[sample]);
    return tally.estimate(selection.coarseness, true, selection.zLow);
}

/**
 * Returns the rows, with the most bytes first.
 * @param {Capture} capture @param {Selection} selection @param {Grouping} grouping
 * @returns {Row[]}
 */
export function rowsOf(capture, selection, grouping) {
    const isMixed = grouping === 'thread' || grouping === 'process';
    return Array.from(tallyBy(capture, selection.samples, grouper(capture, grouping)), ([id, tally]) => ({
        id,
        ...describeGroup(capture, grouping, id),
        ...tally.estimate(selection.coarseness, isMixed, selection.zLow, grouping === 'size'),
    })).sort((a, b) => b.bytes.value - a.bytes.value || a.id - b.id);
}

/**
 * Returns the call tree's branches by path. The root's path is 0.
 * @param {Capture} capture @param {Selection} selection
 */
export function callTreeOf(capture, selection) {
    const {paths, callers} = capture.stacks;
    /** @type {Map<number, Branch>} */
    const branches = new Map([[0, {path: 0, tally: new Tally(), children: []}]]);
    const own = tallyBy(capture, selection.samples, sample => paths[capture.samples.stacks[sample]]);
    for (let path = paths.length - 1; path >= 0; path--) {
        const tally = own.get(path);
        const branch = branches.get(path) ?? (tally && {path, tally: new Tally(), children: []});
        if (!branch) continue;
        branches.set(path, branch);
        if (tally) branch.tally.merge(tally);
        if (path === 0) break;
        const callerPath = paths[callers[path]];
        const caller = branches.get(callerPath) ?? {path: callerPath, tally: new Tally(), children: []};
        branches.set(callerPath, caller);
        caller.tally.merge(branch.tally);
        caller.children.push(branch);
    }
    return branches;
}
