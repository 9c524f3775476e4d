// What the wheel, clicks and drags do on the timeline.
/** @import {Timeline} from './timeline.js' */
import {byId} from '../dom.js';
import {clamp} from '../sorted.js';
import {hideHover, showHover} from './hover.js';

/** In CSS pixels. A press that moves less is a click. */
const MIN_DRAG = 4;
/** How near to an edge a drag must start, to move that edge. */
const GRIP = 5;
const ZOOM_PER_WHEEL_PIXEL = 0.0022;
/** A touchpad's pinch comes as the wheel with Ctrl, in far smaller steps. */
const PINCH_GAIN = 4;
const PIXELS_PER_WHEEL_LINE = 32;

/**
 * `x` is in CSS pixels from the left of the tracks, and `dy` from where the drag began.
 * @typedef {{move: (x: number, dy: number) => void, finish?: () => void, click?: () => void}} Drag
 */

/** @param {Timeline} timeline @param {number} x */
function isInRange(
    {
        app: {
            state: {range},
        },
        scene: {scale},
    },
    x,
) {
    return !!range && x >= scale.xOf(range.from) - GRIP && x <= scale.xOf(range.to) + GRIP;
}

/**
 * @param {Timeline} timeline @param {number} start
 * @returns {Drag}
 */
function selectRange(timeline, start) {
    const {app} = timeline;
    const {scale} = timeline.scene;
    const {range} = app.state;
    const timeAt = (/** @type {number} */ x) =>
        clamp(scale.roundTimeAt(x), app.capture.facts.from, app.capture.facts.to);
    const isAt = (/** @type {number} */ time) => Math.abs(scale.xOf(time) - start) <= GRIP;
    const anchor = range && isAt(range.from) ? range.to : range && isAt(range.to) ? range.from : timeAt(start);
    return {
        move(x) {
            timeline.draft = {from: Math.min(anchor, timeAt(x)), to: Math.max(anchor, timeAt(x))};
            timeline.request();
        },
        finish() {
            app.set({range: timeline.draft, tab: 'allocations'});
            timeline.draft = null;
        },
        // A click inside the range may be the first half of a double-click.
        click: () => isInRange(timeline, start) || app.set({range: null}),
    };
}

/**
 * @param {Timeline} timeline @param {number} start @param {number} y
 * @returns {Drag}
 */
function grabThreads(timeline, start, y) {
    const {app, scene} = timeline;
    const {scale} = scene;
    return {
        move(x, dy) {
            const shift = (start - x) * scale.perPixel;
            app.set({
                view: {from: scale.from + shift, to: scale.to + shift},
                scroll: timeline.fitScroll(scene.scroll - dy),
            });
        },
        click() {
            const {pick, lane} = timeline.flames.at(scene, start, y);
            if (!pick && lane?.isFolded) app.toggleLane(lane.thread);
            else if (pick && y >= timeline.flames.stripTop) app.reveal(pick);
            else app.set(pick ? {pick, tab: 'details'} : {pick});
        },
    };
}

/**
 * A drag moves the frame of the view, or one of its edges, or draws a new one.
 * @param {Timeline} timeline @param {number} start
 * @returns {Drag}
 */
function grabOverview({app, overview: {scale}}, start) {
    const {from, to} = app.state.view;
    const [left, right] = [scale.xOf(from), scale.xOf(to)];
    const isWide = right - left > 4 * GRIP;
    const anchor =
        isWide && Math.abs(start - left) <= GRIP ? to : isWide && Math.abs(start - right) <= GRIP ? from : null;
    const isMove = anchor === null && start >= left - GRIP && start <= right + GRIP && right - left < scale.width - 1;
    const shifted = (/** @type {number} */ shift) => ({from: from + shift, to: to + shift});
    return {
        move(x) {
            const times = [anchor ?? scale.timeAt(start), scale.timeAt(clamp(x, 0, scale.width))];
            app.set({
                view: isMove
                    ? shifted((x - start) * scale.perPixel)
                    : {from: Math.min(...times), to: Math.max(...times)},
            });
        },
        click: () => app.set({view: shifted(scale.timeAt(start) - (from + to) / 2)}, true),
    };
}

/**
 * @param {Timeline} timeline @param {PointerEvent} event
 * @returns {Drag}
 */
function dragFor(timeline, {target, offsetX: x, offsetY: y, shiftKey}) {
    if (target === timeline.overview.surface.canvas) return grabOverview(timeline, x);
    if (target === timeline.flames.surface.canvas && !shiftKey) return grabThreads(timeline, x, y);
    const isOnPeak = target === timeline.heapChart.surface.canvas && timeline.heapChart.isOnPeak(x, y);
    return {...selectRange(timeline, x), ...(isOnPeak && {click: () => timeline.app.goToMetric('peak')})};
}

/** @param {Timeline} timeline @param {WheelEvent} event @param {number} x */
function turnWheel(timeline, event, x) {
    const {app, scene} = timeline;
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : PIXELS_PER_WHEEL_LINE;
    const [dx, dy] = [event.deltaX * unit, event.deltaY * unit];
    const {from, to} = app.state.view;
    const pointed =
        event.target === timeline.overview.surface.canvas
            ? clamp(timeline.overview.scale.timeAt(x), from, to)
            : from + ((to - from) * x) / scene.scale.width;
    event.preventDefault();
    if (event.shiftKey || x > scene.scale.width) timeline.scrollBy(dy || dx);
    else if (Math.abs(dx) > Math.abs(dy)) app.pan(dx * scene.scale.perPixel);
    else app.zoom(Math.exp(clamp(dy * (event.ctrlKey ? PINCH_GAIN : 1), -240, 240) * ZOOM_PER_WHEEL_PIXEL), pointed);
}

/**
 * Returns a function that tells how far across the tracks the pointer is, from 0 to 1, or a half if it is elsewhere.
 * @param {Timeline} timeline
 */
export function listenToPointer(timeline) {
    const {app} = timeline;
    const area = byId('timeline');
    const xOf = (/** @type {MouseEvent} */ event) => event.clientX - area.getBoundingClientRect().left;
    /** @type {{drag: Drag, start: PointerEvent, hasMoved: boolean} | null} */
    let press = null;
    let share = 0.5;
    area.addEventListener('pointerdown', event => {
        if (event.button !== 0 || press || !(event.target instanceof HTMLCanvasElement)) return;
        event.target.setPointerCapture(event.pointerId);
        press = {drag: dragFor(timeline, event), start: event, hasMoved: false};
    });
    area.addEventListener('pointermove', event => {
        share = clamp(xOf(event) / timeline.scene.scale.width, 0, 1);
        if (!press) {
            showHover(timeline, event);
        } else if (event.pointerId === press.start.pointerId) {
            const dy = event.clientY - press.start.clientY;
            press.hasMoved ||= Math.hypot(event.clientX - press.start.clientX, dy) >= MIN_DRAG;
            if (press.hasMoved) {
                hideHover();
                press.drag.move(xOf(event), dy);
            }
        }
    });
    area.addEventListener('lostpointercapture', () => {
        (press?.hasMoved ? press.drag.finish : press?.drag.click)?.();
        press = null;
    });
    area.addEventListener('pointerleave', () => {
        share = 0.5;
        hideHover();
    });
    area.addEventListener('dblclick', event => {
        const {target} = event;
        const {pick, range} = app.state;
        if (target === timeline.overview.surface.canvas) app.set({view: app.first.view}, true);
        else if (target === timeline.flames.surface.canvas && pick?.what === 'call') app.goToCall(pick.index);
        else if (target instanceof HTMLCanvasElement && range && isInRange(timeline, xOf(event))) app.zoomTo(range);
    });
    area.addEventListener('wheel', event => turnWheel(timeline, event, xOf(event)), {passive: false});
    app.listeners.push(change => (change.view || change.scroll !== undefined) && hideHover());
    return () => share;
}
