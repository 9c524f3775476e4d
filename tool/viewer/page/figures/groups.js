// Groups a selection of samples into rows.
/** @import {Capture} from '../capture/capture.js' */
/** @import {Place} from '../capture/payload.js' */
/** @import {Estimate} from './estimate.js' */
/** @import {Selection} from './heap.js' */
import {formatCount} from '../format.js';
import {Tally} from './estimate.js';

export const UNKNOWN_TYPE = 'unknown';
export const GROUPINGS = /** @type {const} */ (['site', 'type', 'size', 'thread', 'process', 'holder']);

/**
 * @typedef {typeof GROUPINGS[number]} Grouping
 * @typedef {Place & Estimate & {id: number}} Row
 */

/**
 * @param {Capture} capture @param {Grouping} grouping
 * @returns {(sample: number) => number}
 */
export function grouper({samples, facts, holders}, grouping) {
    if (grouping === 'holder') {
        const ids = new Map(holders.map((holder, id) => [holder, id]));
        const ofChain = [0, ...facts.chains.map(({holder}) => ids.get(holder) ?? 0)];
        return sample => ofChain[samples.chains[sample]];
    }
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
    const nowhere = {file: '', line: 0};
    if (grouping === 'size') return {name: `${formatCount(id)} B`, ...nowhere};
    if (grouping === 'holder') return {name: capture.holders[id], ...nowhere};
    const {processes, threads} = capture.facts;
    const {words} = processes[grouping === 'thread' ? threads[id].process : id];
    return {name: grouping === 'thread' ? capture.threadName(id) : capture.processName(id), note: words, ...nowhere};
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
 * By site that has no name: the nearest named callers of these blocks, with the most bytes first.
 * @param {Capture} capture @param {Selection} selection
 */
function callersOfSites(capture, selection) {
    const {samples, stacks, facts} = capture;
    const unnamed = selection.samples.filter(sample => capture.siteOf(sample).callers);
    const keyOf = (/** @type {number} */ sample) => samples.sites[sample] * stacks.count + samples.stacks[sample];
    /** @type {Map<string, number>[]} */
    const bytes = [];
    for (const [key, tally] of tallyBy(capture, unnamed, keyOf)) {
        const site = Math.floor(key / stacks.count);
        const frames = stacks.backtrace(stacks.sites[key % stacks.count]);
        const name = frames.find(frame => facts.sites[site].callers?.includes(frame.name))?.name;
        const byName = (bytes[site] ??= new Map());
        if (name) byName.set(name, (byName.get(name) ?? 0) + tally.bytes.estimate);
    }
    return bytes.map(byName => [...byName].sort((a, b) => b[1] - a[1]).map(([name]) => name));
}

/**
 * Returns the rows, with the most bytes first.
 * @param {Capture} capture @param {Selection} selection @param {Grouping} grouping
 * @returns {Row[]}
 */
export function rowsOf(capture, selection, grouping) {
    const isMixed = grouping === 'thread' || grouping === 'process';
    const callers = grouping === 'site' ? callersOfSites(capture, selection) : [];
    return Array.from(tallyBy(capture, selection.samples, grouper(capture, grouping)), ([id, tally]) => ({
        id,
        ...describeGroup(capture, grouping, id),
        callers: callers[id],
        ...tally.estimate(selection.coarseness, isMixed, selection.zLow, grouping === 'size'),
    })).sort((a, b) => b.bytes.value - a.bytes.value || a.id - b.id);
}

/**
 * By site: the types of its blocks, with the most bytes first.
 * @param {Capture} capture @param {Selection} selection
 */
export function typesOfSites(capture, selection) {
    const {samples, facts} = capture;
    const count = facts.types.length;
    const tallies = tallyBy(
        capture,
        selection.samples,
        sample => samples.sites[sample] * count + samples.types[sample],
    );
    /** @type {string[][]} */
    const types = [];
    for (const [key] of [...tallies].sort((a, b) => b[1].bytes.estimate - a[1].bytes.estimate))
        (types[Math.floor(key / count)] ??= []).push(facts.types[key % count].name);
    return types;
}
