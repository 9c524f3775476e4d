// All that the user can change, and its form in the URL's fragment.
/** @import {Capture} from './capture/capture.js' */
/** @import {Filter} from './figures/filters.js' */
/** @import {Grouping} from './figures/groups.js' */
/** @import {Metric, Range} from './figures/heap.js' */
import {GROUPINGS} from './figures/groups.js';
import {METRICS, SCAN_METRICS} from './figures/heap.js';
import {BRANCH_DEPTHS} from './figures/trees.js';
import {clamp} from './sorted.js';

export const TABS = /** @type {const} */ (['summary', 'allocations', 'functions', 'details']);
export const SHAPES = /** @type {const} */ (['table', 'flames', 'callers']);
export const COLOURINGS = /** @type {const} */ (['type', 'site']);
const THEMES = /** @type {const} */ (['auto', 'light', 'dark']);
/** In nanoseconds. */
const NARROWEST_VIEW = 20;
/** If a smaller fraction of the bytes has a type, colouring by type would show mostly `unknown`. */
const MIN_TYPED_SHARE = 0.25;

/**
 * @typedef {{what: 'call' | 'mark', index: number}} Pick
 * @typedef {{by: Grouping | 'flames' | 'callers', id: number}} Highlight a group, or a branch of a flame graph
 *
 * @typedef {object} State
 * @property {Range} view
 * @property {number} scroll of the threads, in pixels
 * @property {number[]} toggled the threads that the user has folded or unfolded
 * @property {Range | null} range the selected one
 * @property {Filter[]} filters at most one for each grouping
 * @property {Pick | null} pick the selected call or mark
 * @property {Highlight | null} highlight the group whose marks are highlighted, within the metric and the range
 * @property {string} search
 * @property {typeof TABS[number]} tab
 * @property {Metric} metric
 * @property {Grouping} by
 * @property {typeof SHAPES[number]} shape
 * @property {typeof COLOURINGS[number]} colour
 * @property {number} memory an index into capture.memories
 * @property {typeof THEMES[number]} theme
 */

/**
 * The nearest view that lies within the page's times.
 * @param {Range} view @param {Range} whole
 * @returns {Range}
 */
export function fitView(view, whole) {
    const most = Math.max(whole.to - whole.from, NARROWEST_VIEW);
    const width = clamp(view.to - view.from, NARROWEST_VIEW, most);
    const from = clamp((view.from + view.to - width) / 2, whole.from, whole.from + most - width);
    return {from, to: from + width};
}

/**
 * Only the blocks that a leak scan saw have holders.
 * @param {Metric} metric @param {Grouping} by
 */
export function groupingFor(metric, by) {
    return by === 'holder' && !SCAN_METRICS.includes(metric) ? 'site' : by;
}

/**
 * @param {Capture} capture
 * @returns {State}
 */
export function firstState({facts, samples, memories, sampleMemories}) {
    const memory = sampleMemories.includes(0)
        ? 0
        : Math.max(
              0,
              memories.findIndex(({kind}) => kind === 'pool'),
          );
    let typed = 0;
    let total = 0;
    for (let i = 0; i < samples.count; i++) {
        if (sampleMemories[i] !== memory) continue;
        total += samples.sizes[i] * samples.weights[i];
        typed += samples.typeNames[i] ? samples.sizes[i] * samples.weights[i] : 0;
    }
    return {
        view: fitView(facts, facts),
        scroll: 0,
        toggled: [],
        range: null,
        filters: [],
        pick: null,
        highlight: null,
        search: '',
        tab: 'summary',
        metric: 'allocated',
        by: 'site',
        shape: 'table',
        colour: typed >= MIN_TYPED_SHARE * total ? 'type' : 'site',
        memory,
        theme: 'auto',
    };
}

/** @param {State} state */
function textsOf(state) {
    const {view, scroll, toggled, range, filters, pick, highlight, memory, ...words} = state;
    return {
        view: `${Math.round(view.from)}-${Math.round(view.to)}`,
        range: range ? `${range.from}-${range.to}` : '',
        filters: filters.map(({by, id}) => `${by}-${id}`).join('.'),
        scroll: String(Math.round(scroll)),
        toggled: toggled.join('.'),
        pick: pick ? `${pick.what}-${pick.index}` : '',
        // Saved links use the key `light`.
        light: highlight ? `${highlight.by}-${highlight.id}` : '',
        memory: String(memory),
        ...words,
    };
}

/**
 * Leaves out the values that equal the initial state's.
 * @param {State} state @param {State} first
 */
export function toFragment(state, first) {
    /** @type {Record<string, string>} */
    const usual = textsOf(first);
    return String(new URLSearchParams(Object.entries(textsOf(state)).filter(([key, text]) => text !== usual[key])));
}

/**
 * Ignores any value that is invalid for this capture.
 * @param {string} fragment @param {State} first @param {Capture} capture
 * @returns {State}
 */
export function fromFragment(fragment, first, {facts, spans, samples, stacks, memories, holders}) {
    const given = new URLSearchParams(fragment.replace(/^#/, ''));
    /** @template {string} Word @param {string} key @param {readonly Word[]} words @param {Word} usual */
    const word = (key, words, usual) => words.find(each => each === given.get(key)) ?? usual;
    /** @param {string} key */
    const times = key => {
        const [from, to] = (/^(\d+)-(\d+)$/.exec(given.get(key) ?? '')?.slice(1) ?? []).map(time =>
            clamp(+time, facts.from, facts.to),
        );
        return from <= to ? {from, to} : null;
    };
    /** @template {string} Name @param {string | null} text @param {Record<Name, number>} counts */
    const numbered = (text, counts) => {
        const [, name, number] = /^([a-z]+)-(\d+)$/.exec(text ?? '') ?? [];
        const by = /** @type {Name} */ (name);
        return +number < counts[by] ? {by, id: +number} : null;
    };
    const pick = numbered(given.get('pick'), {call: spans.count, mark: samples.count});
    const groups = {
        site: facts.sites.length,
        type: facts.types.length,
        holder: holders.length,
        size: Number.MAX_SAFE_INTEGER,
        thread: facts.threads.length,
        process: facts.processes.length,
    };
    const branches = stacks.count * BRANCH_DEPTHS;
    const filters = (given.get('filters') ?? '').split('.').flatMap(text => numbered(text, groups) ?? []);
    return {
        view: fitView(times('view') ?? first.view, facts),
        range: times('range'),
        scroll: Math.max(0, Number(given.get('scroll')) || 0),
        toggled: given.get('toggled')?.match(/\d+/g)?.map(Number) ?? [],
        pick: pick && {what: pick.by, index: pick.id},
        highlight: numbered(given.get('light'), {...groups, flames: branches, callers: branches}),
        filters: filters.length ? [...new Map(filters.map(filter => [filter.by, filter])).values()] : first.filters,
        search: given.get('search') ?? '',
        tab: word('tab', TABS, first.tab),
        metric: word('metric', METRICS, first.metric),
        by: word('by', GROUPINGS, first.by),
        shape: word('shape', SHAPES, first.shape),
        colour: word('colour', COLOURINGS, first.colour),
        memory: +word('memory', Object.keys(memories), String(first.memory)),
        theme: word('theme', THEMES, first.theme),
    };
}
