// What the keys do.
/** @import {App} from './app.js' */
/** @import {Timeline} from './timeline/timeline.js' */
import {byId} from './dom.js';
import {firstAbove, firstAtLeast} from './sorted.js';
import {TABS} from './state.js';

/** Speeds while a key is held. Zoom is in powers of e per second, and pan in view widths per second. */
const ZOOM_SPEED = 4;
const PAN_SPEED = 1.2;
/** By physical key, so that they are adjacent in any layout. Each value is [zoom, pan]. */
const MOVES = new Map([
    ['KeyW', [-1, 0]],
    ['KeyS', [1, 0]],
    ['KeyA', [0, -1]],
    ['KeyD', [0, 1]],
]);
/** The briefest tap moves as far as holding the key for this many seconds. */
const TAP = 0.04;

/** @param {App} app @param {() => number} pointerShare */
function listenToMoves(app, pointerShare) {
    /** @type {Set<string>} */
    const held = new Set();
    let frame = 0;
    /** @param {string} code @param {number} seconds */
    const move = (code, seconds) => {
        const [zoom, pan] = MOVES.get(code) ?? [0, 0];
        const {from, to} = app.state.view;
        if (zoom) app.zoom(Math.exp(zoom * ZOOM_SPEED * seconds), from + (to - from) * pointerShare());
        else app.pan(pan * PAN_SPEED * seconds * (to - from));
    };
    /** @param {number} last */
    const scheduleFrame = last =>
        (frame = requestAnimationFrame(() => {
            const now = performance.now();
            held.forEach(code => move(code, Math.min(0.1, (now - last) / 1000)));
            if (held.size) scheduleFrame(now);
        }));
    addEventListener('keyup', event => held.delete(event.code));
    addEventListener('blur', () => held.clear());
    return (/** @type {string} */ code) => {
        if (held.has(code)) return;
        held.add(code);
        move(code, TAP);
        cancelAnimationFrame(frame);
        scheduleFrame(performance.now());
    };
}

/**
 * The lane of the pick, or else the first in view.
 * @param {App} app
 */
function currentLane(app) {
    const {pick, scroll} = app.state;
    return (pick && app.lanes().rowOf(pick)?.lane) ?? app.lanes().between(scroll, scroll).at(0);
}

/** @param {App} app @param {1 | -1} direction */
function stepThroughMarks(app, direction) {
    const {pick, view} = app.state;
    const lane = currentLane(app);
    if (!lane) return;
    const {from, to} = pick ? app.extentOf(pick) : view;
    const place =
        pick?.what === 'mark'
            ? firstAtLeast(lane.marks, pick.index) + direction
            : direction > 0
              ? firstAtLeast(lane.times, from)
              : firstAbove(lane.times, to) - 1;
    if (place >= 0 && place < lane.marks.length) app.reveal({what: 'mark', index: lane.marks[place]});
}

/** @param {App} app @param {string} key an arrow */
function walk(app, key) {
    const {spans} = app.capture;
    const {pick, view} = app.state;
    const direction = key === 'ArrowRight' ? 1 : key === 'ArrowLeft' ? -1 : 0;
    const within = (/** @type {number} */ span, /** @type {number[]} */ [first, end]) =>
        span >= first && span < end ? span : -1;
    let span = -1;
    if (!pick) {
        span = spans.near(currentLane(app)?.thread ?? 0, 0, (view.from + view.to) / 2, Infinity);
    } else if (pick.what === 'mark' && direction) {
        stepThroughMarks(app, direction);
    } else if (key === 'ArrowUp') {
        span = pick.what === 'call' ? spans.callerOf(pick.index) : app.capture.spanAround(pick.index);
    } else if (pick.what === 'call') {
        const {thread, depth} = spans.placeOf(pick.index);
        const callees = spans.calleesOf(pick.index);
        span = direction ? within(pick.index + direction, spans.level(thread, depth)) : within(callees[0], callees);
    }
    if (span >= 0) app.reveal({what: 'call', index: span});
}

/**
 * @param {App} app
 * @returns {Record<string, () => void>}
 */
function actionsOf(app) {
    const {pick, range, highlight, view, search} = app.state;
    const middle = (view.from + view.to) / 2;
    return {
        '/': () => /** @type {HTMLInputElement} */ (byId('search')).select(),
        '?': () => byId('help-button').click(),
        '+': () => app.zoom(0.5, middle),
        '=': () => app.zoom(0.5, middle),
        '-': () => app.zoom(2, middle),
        0: () => app.set({view: app.first.view}, true),
        '.': () => stepThroughMarks(app, 1),
        ',': () => stepThroughMarks(app, -1),
        n: () => app.stepSearch(1),
        N: () => app.stepSearch(-1),
        p: () => app.goToMetric('peak'),
        t: () => byId('theme').click(),
        f: () =>
            pick?.what === 'call' ? app.goToCall(pick.index) : range ? app.zoomTo(range) : pick && app.reveal(pick),
        r: () => app.selectRange(pick?.what === 'call' ? app.extentOf(pick) : view),
        Escape: () =>
            app.set(highlight ? {highlight: null} : pick ? {pick: null} : search ? {search: ''} : {range: null}),
        ...Object.fromEntries(TABS.map((tab, i) => [i + 1, () => app.set({tab})])),
    };
}

/** @param {Timeline} timeline @param {() => number} pointerShare */
export function listenToKeys({app, scroller}, pointerShare) {
    const startMoving = listenToMoves(app, pointerShare);
    addEventListener('keydown', event => {
        const {target, key, code} = event;
        const isTyping = target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
        if (isTyping || event.ctrlKey || event.metaKey || event.altKey || document.querySelector('dialog[open]'))
            return;
        const action = actionsOf(app)[key];
        if (MOVES.has(code)) startMoving(code);
        else if (key.startsWith('Arrow') && (target === scroller || target === document.body)) walk(app, key);
        else if (action) action();
        else return;
        event.preventDefault();
    });
}
