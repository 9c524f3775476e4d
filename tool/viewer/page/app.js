// The page's state, the values derived from it, and the actions that several parts of the page share.
/** @import {Capture} from './capture/capture.js' */
/** @import {Metric, Range} from './figures/heap.js' */
/** @import {Highlight, Pick, State} from './state.js' */
import {describeGroup, grouper, totalOf} from './figures/groups.js';
import {Heap, METRICS} from './figures/heap.js';
import {Search} from './figures/search.js';
import {Series} from './figures/series.js';
import {findLongestCalls} from './figures/slow_calls.js';
import {firstState, fitView} from './state.js';
import {Lanes} from './timeline/lanes.js';

/** The margin on each side of a range that is zoomed to, as a fraction of its width. */
const MARGIN = 0.15;
/** A call that is narrower than this share of the view is too small to be seen. */
const MIN_VISIBLE_SHARE = 0.01;
/** The view's width when going to the peak, as a fraction of the recording. */
const PEAK_VIEW_SHARE = 0.25;

/**
 * Returns a function that recomputes the value only when one of the inputs has changed.
 * @template Value
 * @param {() => unknown[]} inputsOf @param {() => Value} compute
 */
function memoized(inputsOf, compute) {
    /** @type {{inputs: unknown[], value: Value} | undefined} */
    let known;
    return () => {
        const inputs = inputsOf();
        if (!known || known.inputs.some((input, i) => input !== inputs[i])) known = {inputs, value: compute()};
        return known.value;
    };
}

export class App {
    /** @type {((change: Partial<State>, isJump: boolean) => void)[]} */
    listeners = [];

    /** @param {Capture} capture */
    constructor(capture) {
        this.capture = capture;
        this.first = firstState(capture);
        this.state = this.first;
        this.longestCalls = findLongestCalls(capture);
    }

    /** @returns {Range} */
    get range() {
        return this.state.range ?? this.capture.whole;
    }

    get isSampled() {
        return this.heap().memory.coarseness.isSampled;
    }

    /** Whether the page covers the end of every process, so that a block with no free on it was never freed. */
    get hasEnded() {
        const {to, duration, processes} = this.capture.facts;
        return to === duration && !processes.some(process => process.isRunning);
    }

    heap = memoized(
        () => [this.state.memory],
        () => new Heap(this.capture, this.state.memory),
    );
    series = memoized(
        () => [this.heap(), this.state.colour],
        () => new Series(this.heap(), this.state.colour),
    );
    lanes = memoized(
        () => [this.heap(), this.state.toggled],
        () => new Lanes(this.heap(), this.state.toggled),
    );
    search = memoized(
        () => [this.heap(), this.state.search.trim()],
        () => (this.state.search.trim() ? new Search(this.heap(), this.state.search.trim()) : null),
    );
    selection = memoized(
        () => [this.heap(), this.state.metric, this.range],
        () => this.heap().select(this.state.metric, this.range),
    );
    totals = memoized(
        () => [this.heap(), this.range],
        () => new Map(METRICS.map(metric => [metric, totalOf(this.capture, this.heap().select(metric, this.range))])),
    );
    highlighted = memoized(
        () => [this.state.highlight, this.state.highlight && this.selection(), this.series()],
        () => this.state.highlight && this.findHighlighted(this.state.highlight),
    );

    /** @param {Highlight} highlight */
    findHighlighted({by, id}) {
        const {samples, stacks} = this.capture;
        const nodes = by === 'stack' ? stacks.passThrough(node => stacks.paths[node] === id) : [];
        const groupOf = by === 'stack' ? null : grouper(this.capture, by);
        const chosen = this.selection().samples.filter(i =>
            groupOf ? groupOf(i) === id : !id || nodes[samples.stacks[i]],
        );
        const isHighlighted = new Uint8Array(samples.count);
        for (const sample of chosen) isHighlighted[sample] = 1;
        const name = by !== 'stack' ? describeGroup(this.capture, by, id).name : id ? stacks.frameOf(id).name : 'all';
        const events = this.heap().events.filter(event => isHighlighted[event >>> 1]);
        return {name, samples: chosen, isHighlighted, live: this.series().sum(events)};
    }

    /**
     * @param {Partial<State>} change
     * @param {boolean} isJump the view is animated to its new place, and the browser's Back button returns from it
     */
    set(change, isJump = false) {
        this.state = {...this.state, ...change, ...(change.view && {view: fitView(change.view, this.capture.facts)})};
        for (const listener of this.listeners) listener(change, isJump);
    }

    /**
     * Calls `act` now, and again whenever one of the inputs changes.
     * @param {() => unknown[]} inputsOf @param {() => void} act
     */
    watch(inputsOf, act) {
        const check = memoized(inputsOf, act);
        this.listeners.push(check);
        check();
    }

    /** @param {number} thread */
    toggleLane(thread) {
        const {toggled, scroll} = this.state;
        this.set({
            toggled: toggled.includes(thread) ? toggled.filter(each => each !== thread) : [...toggled, thread],
            scroll: Math.min(scroll, this.lanes().byThread.get(thread)?.top ?? scroll),
        });
    }

    /** @param {Range} range */
    selectRange({from, to}) {
        this.set({
            range: {from: Math.floor(from), to: Math.min(Math.ceil(to), this.capture.facts.to)},
            tab: 'allocations',
        });
    }

    /** @param {number} factor above 1 zooms out @param {number} pivot the time that stays in place */
    zoom(factor, pivot) {
        const {from, to} = this.state.view;
        const fitted = fitView({from: 0, to: (to - from) * factor}, this.capture.facts);
        const possible = (fitted.to - fitted.from) / (to - from);
        this.set({view: {from: pivot + (from - pivot) * possible, to: pivot + (to - pivot) * possible}});
    }

    /** @param {number} nanoseconds */
    pan(nanoseconds) {
        const {from, to} = this.state.view;
        this.set({view: {from: from + nanoseconds, to: to + nanoseconds}});
    }

    /** @param {Range} range @param {Partial<State>} change applied with the zoom */
    zoomTo({from, to}, change = {}) {
        this.set({...change, view: {from: from - MARGIN * (to - from), to: to + MARGIN * (to - from)}}, true);
    }

    /**
     * @param {Pick} pick
     * @returns {Range}
     */
    extentOf({what, index}) {
        const {spans, samples} = this.capture;
        return what === 'call'
            ? {from: spans.starts[index], to: spans.ends[index]}
            : {from: samples.times[index], to: samples.times[index]};
    }

    /**
     * Selects a call or a mark, and moves the view just enough to show it.
     * @param {Pick} pick
     */
    reveal(pick) {
        const {from, to} = this.extentOf(pick);
        const {view} = this.state;
        const isTiny = pick.what === 'call' && to - from < MIN_VISIBLE_SHARE * (view.to - view.from);
        const width = isTiny ? 10 * (to - from) : view.to - view.from;
        const middle = (from + Math.min(to, from + width / 2)) / 2;
        const isInView = !isTiny && to >= view.from && from <= view.to;
        this.set(
            {pick, tab: 'details', view: isInView ? view : {from: middle - width / 2, to: middle + width / 2}},
            true,
        );
    }

    /** @param {number} span */
    goToCall(span) {
        /** @type {Pick} */
        const pick = {what: 'call', index: span};
        this.zoomTo(this.extentOf(pick), {pick, tab: 'details', highlight: null});
    }

    /**
     * Lists a metric of the whole recording.
     * @param {Metric} metric @param {Highlight | null} highlight
     */
    goToMetric(metric, highlight = null) {
        const {facts} = this.capture;
        const {time} = this.heap().peak;
        const reach = ((facts.to - facts.from) * PEAK_VIEW_SHARE) / 2;
        const view = metric === 'peak' ? {from: time - reach, to: time + reach} : facts;
        const by = highlight && highlight.by !== 'stack' ? highlight.by : this.state.by;
        this.set({view, tab: 'allocations', shape: 'table', range: null, pick: null, metric, by, highlight}, true);
    }

    /** @param {1 | -1} direction */
    stepSearch(direction) {
        const {pick, view} = this.state;
        const search = this.search();
        const match = search?.step(
            pick && search.numberOf(pick) ? pick : direction > 0 ? view.from : view.to,
            direction,
        );
        if (match) this.reveal(match);
    }
}
