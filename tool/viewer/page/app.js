// The page's state, the values derived from it, and the actions that several parts of the page share.
/** @import {Capture} from './capture/capture.js' */
/** @import {Filter} from './figures/filters.js' */
/** @import {Metric, Range} from './figures/heap.js' */
/** @import {Pick, State} from './state.js' */
import {readGauges} from './capture/gauges.js';
import {choosesThreads} from './figures/filters.js';
import {totalOf} from './figures/groups.js';
import {Heap, METRICS, SCAN_METRICS} from './figures/heap.js';
import {findHighlighted} from './figures/highlight.js';
import {Search} from './figures/search.js';
import {Series} from './figures/series.js';
import {findLongestCalls} from './figures/slow_calls.js';
import {memoized} from './memoized.js';
import {fitName} from './names.js';
import {firstState, fitView, groupingFor} from './state.js';
import {Lanes} from './timeline/lanes.js';
import {viewShowing, withMargins} from './views.js';

/** In CSS pixels, for each letter of a call's label; and the letters that a call must have room for. */
const LABEL_LETTER_WIDTH = 7;
const LABEL_ROOM = 40;
/** The view's width when going to the peak, as a fraction of the recording. */
const PEAK_VIEW_SHARE = 0.25;

export class App {
    /** @type {((change: Partial<State>, isJump: boolean) => void)[]} */
    listeners = [];
    /** In CSS pixels. The timeline keeps it current. */
    trackWidth = 800;

    /** @param {Capture} capture */
    constructor(capture) {
        this.capture = capture;
        this.first = firstState(capture);
        this.state = this.first;
        this.longestCalls = findLongestCalls(capture, capture.whole);
    }

    /** @returns {Range} */
    get range() {
        return this.state.range ?? this.capture.whole;
    }

    get isSampled() {
        return this.heap().memory.coarseness.isSampled;
    }

    /** Whether the figures cover only a part of the recording. */
    get isPart() {
        return !!this.state.range || this.capture.isWindow;
    }

    get isRunning() {
        return this.capture.facts.processes.some(process => process.isRunning);
    }

    heap = memoized(
        () => [this.state.memory, this.state.filters],
        () => new Heap(this.capture, this.state.memory, this.state.filters),
    );
    gauges = memoized(
        () => [this.heap()],
        () => {
            const {gauges, facts} = this.capture;
            if (!this.state.filters.some(choosesThreads)) return gauges;
            const wanted = new Set(facts.threads.filter((_, i) => this.heap().threads[i]).map(({process}) => process));
            return readGauges(this.capture, process => wanted.has(process)).filter(({id}) =>
                gauges.some(each => each.id === id),
            );
        },
    );
    /** Like longestCalls, but within the range and the filters. */
    longestChosen = memoized(
        () => [this.heap(), this.range],
        () =>
            this.state.range || this.state.filters.some(choosesThreads)
                ? findLongestCalls(this.capture, this.range, this.heap().threads)
                : this.longestCalls,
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
        () =>
            new Map(
                METRICS.filter(metric => this.capture.facts.hasLeakScan || !SCAN_METRICS.includes(metric)).map(
                    metric => [metric, totalOf(this.capture, this.heap().select(metric, this.range))],
                ),
            ),
    );
    highlighted = memoized(
        () => [this.state.highlight, this.state.highlight && this.selection(), this.series()],
        () =>
            this.state.highlight && findHighlighted(this.heap(), this.series(), this.selection(), this.state.highlight),
    );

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

    /** @param {Range} range @param {Partial<State>} change */
    selectRange({from, to}, change = {}) {
        const {facts} = this.capture;
        const range = {from: Math.max(Math.floor(from), facts.from), to: Math.min(Math.ceil(to), facts.to)};
        this.set({range, tab: 'allocations', ...change});
    }

    /**
     * The filters, with this one in the place of any of its kind.
     * @param {Filter} filter
     */
    filtersWith(filter) {
        return [...this.state.filters.filter(({by}) => by !== filter.by), filter];
    }

    /**
     * Turns a highlighted row into a filter, so that the next table or graph breaks it down.
     * @param {Partial<State>} change
     */
    drillDown(change) {
        const {highlight, filters} = this.state;
        const row = highlight &&
            highlight.by !== 'flames' &&
            highlight.by !== 'callers' && {by: highlight.by, id: highlight.id};
        this.set({...change, highlight: null, filters: row ? this.filtersWith(row) : filters}, !!row);
    }

    /**
     * Lists what a call allocated: its thread's blocks, in its time.
     * @param {number} span @param {Partial<State>} change
     */
    filterToCall(span, change = {}) {
        const filters = this.filtersWith({by: 'thread', id: this.capture.spans.placeOf(span).thread});
        this.selectRange(this.extentOf({what: 'call', index: span}), {
            filters,
            metric: 'allocated',
            highlight: null,
            ...change,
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
    zoomTo(range, change = {}) {
        this.set({...change, view: withMargins(range)}, true);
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
     * Selects a call or a mark, and drops the filters that hide its thread.
     * @param {Pick} pick
     * @returns {Partial<State>}
     */
    changeToShow(pick) {
        const {filters} = this.state;
        const isShown = this.lanes().rowOf(pick) || !filters.some(choosesThreads);
        return {pick, tab: 'details', filters: isShown ? filters : filters.filter(filter => !choosesThreads(filter))};
    }

    /**
     * Selects a call or a mark, and moves the view just enough to show it, with room for a call's name.
     * @param {Pick} pick @param {boolean} isWhole both ends of a call must be in view
     */
    reveal(pick, isWhole = false) {
        const letters =
            pick.what === 'call' ? fitName(this.capture.functionOf(pick.index).name, LABEL_ROOM).length + 2 : 0;
        const view = viewShowing(
            this.state.view,
            this.extentOf(pick),
            (letters * LABEL_LETTER_WIDTH) / this.trackWidth,
            isWhole,
        );
        this.set({...this.changeToShow(pick), view}, true);
    }

    /** @param {number} span */
    goToCall(span) {
        /** @type {Pick} */
        const pick = {what: 'call', index: span};
        this.zoomTo(this.extentOf(pick), {...this.changeToShow(pick), highlight: null});
    }

    /**
     * Lists a metric of the whole recording, or of a range.
     * @param {Metric} metric @param {Filter | null} highlight @param {Range | null} range
     */
    goToMetric(metric, highlight = null, range = null) {
        const whole = range ? withMargins(range) : this.capture.facts;
        const {time} = range ? this.heap().peakWithin(range) : this.heap().peak;
        const reach = ((whole.to - whole.from) * PEAK_VIEW_SHARE) / 2;
        const view = metric === 'peak' ? {from: time - reach, to: time + reach} : whole;
        const by = highlight?.by ?? groupingFor(metric, this.state.by);
        this.set({view, tab: 'allocations', shape: 'table', range, pick: null, metric, by, highlight}, true);
    }

    /** @param {1 | -1} direction */
    stepSearch(direction) {
        const {pick, view} = this.state;
        const search = this.search();
        const match = search?.step(
            pick && search.numberOf(pick) ? pick : direction > 0 ? view.from : view.to,
            direction,
        );
        if (match) this.reveal(match, true);
    }
}
