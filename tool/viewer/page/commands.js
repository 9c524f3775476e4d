// The command lines that give what the page shows.
/** @import {App} from './app.js' */
/** @import {Capture} from './capture/capture.js' */
/** @import {Facts} from './capture/payload.js' */
/** @import {Filter} from './figures/filters.js' */
/** @import {Range} from './figures/heap.js' */
import {describeGroup} from './figures/groups.js';
import {SCAN_METRICS} from './figures/heap.js';
import {shortPath} from './format.js';

/** @param {string} word */
function quoted(word) {
    return /^[\w./:+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** @param {number} time */
function exactly(time) {
    return time % 1e6 === 0 ? `${time / 1e6}ms` : time % 1e3 === 0 ? `${time / 1e3}us` : `${time}ns`;
}

/**
 * A command that asks about a range, to the nanosecond, with the sites that the page has.
 * @param {string} command @param {Facts} facts @param {Range} range @param {string[]} flags
 */
export function commandFor(command, {name, duration, folds, wrappers}, {from, to}, flags = []) {
    const words = [
        ...['spall-alloc', command, name.replace(/^-/, './-')],
        ...(from > 0 ? ['--from', exactly(Math.floor(from))] : []),
        ...(to < duration ? ['--to', exactly(Math.ceil(to))] : []),
        ...(folds ? [] : ['--no-fold']),
        ...wrappers.flatMap(wrapper => ['--alloc-fn', wrapper]),
        ...flags,
    ];
    return words.map(quoted).join(' ');
}

/**
 * The shortest way to name only this site.
 * @param {Facts} facts @param {number} id
 */
function siteText({sites}, id) {
    const {name, file, line} = sites[id];
    const others = sites.filter(
        (other, i) => i !== id && other.line === line && shortPath(other.file) === shortPath(file),
    );
    if (!line && !sites.some((other, i) => i !== id && other.name === name)) return name;
    if (line && !others.length) return `${shortPath(file)}:${line}`;
    return `${name} ${others.some(other => other.name === name) ? file : shortPath(file)}:${line}`;
}

/** @param {Capture} capture @param {Filter[]} filters */
function filterFlags(capture, filters) {
    return filters.flatMap(({by, id}) => {
        const {name} = describeGroup(capture, by, id);
        if (by === 'site') return ['--site', siteText(capture.facts, id)];
        return [`--${by}`, by === 'size' ? String(id) : by === 'type' ? name.replace(/[*?]/g, '\\$&') : name];
    });
}

/**
 * Gives the table or the graph of the Allocations tab. Null if `report` cannot.
 * @param {App} app
 */
export function reportCommand({state: {metric, by, shape, filters, memory}, range, capture}) {
    const isByHolder = by === 'holder' && shape === 'table';
    const isKnown = isByHolder ? SCAN_METRICS.includes(metric) : metric !== 'held';
    if (capture.facts.thinning || !isKnown || filters.some(filter => filter.by === 'holder')) return null;
    const {kind, pool} = capture.memories[memory];
    return commandFor('report', capture.facts, metric === 'live' ? {from: 0, to: range.to} : range, [
        ...(kind === 'heap' ? [] : pool ? ['--pool', pool] : ['--memory', kind === 'pool' ? 'custom' : 'mappings']),
        ...filterFlags(capture, filters),
        ...['--metric', metric === 'survived' || metric === 'held' ? 'live' : metric],
        ...{table: ['--by', by], flames: ['--tree'], callers: ['--tree', '--invert']}[shape],
    ]);
}

/**
 * Gives the Functions tab, unless a filter chooses among the blocks.
 * @param {App} app
 */
export function callsCommand({state: {filters}, range, capture}) {
    return commandFor('calls', capture.facts, range, filterFlags(capture, filters));
}
