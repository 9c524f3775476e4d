// Draws the tracks over one time axis, once for each frame in which something has changed.
/** @import {App} from '../app.js' */
/** @import {Range} from '../figures/heap.js' */
/** @import {Search} from '../figures/search.js' */
/** @import {Series} from '../figures/series.js' */
/** @import {Highlight, Pick} from '../state.js' */
import {byId} from '../dom.js';
import {clamp} from '../sorted.js';
import {formatDuration} from '../format.js';
import {Overview, Ruler} from './axis.js';
import {GaugeChart, HeapChart, HighlightChart, RateChart} from './charts.js';
import {Flames} from './flames.js';
import {LaneHeaders} from './lane_headers.js';
import {HEADER_HEIGHT, ROW_HEIGHT} from './lanes.js';
import {Palette} from './palette.js';
import {Scale, viewBetween} from './scale.js';

const ANIMATION_MILLISECONDS = 260;

/**
 * What one frame is drawn from.
 * @typedef {object} Scene
 * @property {Scale} scale
 * @property {number} scroll
 * @property {Palette} palette
 * @property {Series} series
 * @property {Search | null} search
 * @property {Uint8Array | undefined} isHighlighted by sample; undefined if nothing is highlighted
 */

/** @param {HTMLElement} band @param {Scale} scale @param {Range | null} range */
function placeBand(band, scale, range) {
    band.hidden = !range || range.to < scale.from || range.from > scale.to;
    if (!range) return;
    const [left, right] = [range.from, range.to].map(time => clamp(scale.xOf(time), -2, scale.width + 2));
    band.style.left = `${left}px`;
    band.style.width = `${right - left}px`;
}

export class Timeline {
    scroller = byId('threads');
    /** Where the scroll bar was last put or seen. */
    knownScrollTop = 0;
    /** @type {Range | null} the range that is being dragged out */
    draft = null;
    /** @type {{start: Range, since: number} | null} */
    animation = null;
    isDue = false;

    /** @param {App} app */
    constructor(app) {
        this.app = app;
        this.overview = new Overview(app);
        this.ruler = new Ruler();
        this.heapChart = new HeapChart(app, 'heap');
        this.gaugeChart = new GaugeChart(app, 'gauges');
        this.charts = [
            this.heapChart,
            new HighlightChart(app, 'highlighted'),
            this.gaugeChart,
            new RateChart(app, 'rate'),
        ];
        this.flames = new Flames(app);
        this.headers = new LaneHeaders(app);
        this.palette = new Palette(app.capture.facts.functions);
        this.scene = this.sceneFor(app.state.view);
        this.draw();
        app.listeners.push((change, isJump) => {
            if (change.view)
                this.animation =
                    isJump && !matchMedia('(prefers-reduced-motion)').matches
                        ? {start: this.scene.scale, since: performance.now()}
                        : null;
            if (isJump && change.pick && change.scroll === undefined) this.scrollTo(change.pick);
            else if (change.highlight && change.scroll === undefined) this.scrollToLane(change.highlight);
            this.request();
        });
        this.scroller.addEventListener('scroll', () => {
            // The event for the page's own scrolling comes a frame late, and must not undo a newer jump.
            if (this.scroller.scrollTop === this.knownScrollTop) return;
            this.knownScrollTop = this.scroller.scrollTop;
            if (Math.abs(this.scroller.scrollTop - app.state.scroll) >= 1) app.set({scroll: this.scroller.scrollTop});
        });
        const observer = new ResizeObserver(() => this.draw());
        for (const each of [this.scroller, ...this.charts.map(({surface}) => surface.canvas)]) observer.observe(each);
    }

    changeTheme() {
        this.palette = new Palette(this.app.capture.facts.functions);
        this.request();
    }

    request() {
        if (this.isDue) return;
        this.isDue = true;
        requestAnimationFrame(() => {
            this.isDue = false;
            this.draw();
        });
    }

    /** @param {number} scroll */
    fitScroll(scroll) {
        return clamp(scroll, 0, Math.max(0, this.app.lanes().height - this.scroller.clientHeight));
    }

    /** @param {number} distance */
    scrollBy(distance) {
        this.app.set({scroll: this.fitScroll(this.fitScroll(this.app.state.scroll) + distance)});
    }

    /** For a link, which may come from a window of another size. */
    scrollToChosen() {
        const {pick, highlight, scroll} = this.app.state;
        if (pick) this.scrollTo(pick);
        else if (highlight && !scroll) this.scrollToLane(highlight);
    }

    /**
     * Brings the lane of a highlighted thread or process to the top.
     * @param {Highlight} highlight
     */
    scrollToLane({by, id}) {
        const {threads} = this.app.capture.facts;
        const lane = this.app
            .lanes()
            .all.find(({thread}) =>
                by === 'thread' ? thread === id : by === 'process' && threads[thread].process === id,
            );
        // The highlight's chart is about to take some of the height, so the next frame fits this.
        if (lane) this.app.set({scroll: lane.top});
    }

    /**
     * Brings a pick's row into view, and unfolds its lane.
     * @param {Pick} pick
     */
    scrollTo(pick) {
        const {app} = this;
        const lane = app.lanes().rowOf(pick)?.lane;
        if (lane?.isFolded) app.toggleLane(lane.thread);
        const top = app.lanes().rowOf(pick)?.top ?? app.state.scroll + HEADER_HEIGHT;
        const height = this.scroller.clientHeight;
        if (top < app.state.scroll + HEADER_HEIGHT || top + 3 * ROW_HEIGHT > app.state.scroll + height)
            app.set({scroll: this.fitScroll(top - height / 3)});
    }

    /**
     * @param {Range} view
     * @returns {Scene}
     */
    sceneFor(view) {
        const {app, palette} = this;
        return {
            scale: new Scale(view, this.scroller.clientWidth),
            scroll: Math.round(this.fitScroll(app.state.scroll)),
            palette,
            series: app.series(),
            search: app.search(),
            isHighlighted: (app.highlighted() ?? app.search())?.isHighlighted,
        };
    }

    /** Makes the charts as wide as the threads are beside their scroll bar. */
    layOut() {
        const {scroller} = this;
        byId('timeline').style.setProperty('--scrollbar', `${scroller.offsetWidth - scroller.clientWidth}px`);
        this.app.trackWidth = scroller.clientWidth;
        byId('thread-view').style.height = `${scroller.clientHeight}px`;
        byId('thread-space').style.height = `${this.app.lanes().height}px`;
        byId('no-threads').hidden = this.app.lanes().height > 0;
    }

    draw() {
        const {state} = this.app;
        const progress = this.animation ? (performance.now() - this.animation.since) / ANIMATION_MILLISECONDS : 1;
        const view =
            this.animation && progress < 1 ? viewBetween(this.animation.start, state.view, progress) : state.view;
        if (progress < 1) this.request();
        this.layOut();
        const scene = (this.scene = this.sceneFor(view));
        const tracks = [this.overview, this.ruler, ...this.charts, this.flames];
        if (Math.abs(this.scroller.scrollTop - scene.scroll) >= 1) {
            this.scroller.scrollTop = scene.scroll;
            this.knownScrollTop = this.scroller.scrollTop;
        }
        tracks.forEach(track => track.surface.measure());
        tracks.forEach(track => track.draw(scene));
        this.headers.place(scene.scroll, this.flames.surface.height / this.flames.surface.ratio);
        const range = this.draft ?? state.range;
        placeBand(byId('range'), scene.scale, range);
        placeBand(byId('overview-range'), this.overview.scale, range);
        placeBand(byId('overview-view'), this.overview.scale, view);
        byId('range-length').textContent = range && `↔ ${formatDuration(range.to - range.from)}`;
    }
}
