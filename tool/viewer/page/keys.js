// What the keys do.
/** @import {App} from './app.js' */
/** @import {Pick} from './state.js' */
/** @import {Timeline} from './timeline/timeline.js' */
import {byId} from './dom.js';
import {clamp, firstAbove, firstAtLeast} from './sorted.js';
import {TABS} from './state.js';

/** Speeds while a key is held. Zoom is in powers of e per second, and pan in view widths per second. */
const ZOOM_SPEED = 4;
const PAN_SPEED = 1.2;
/** Each value is [zoom, pan]. */
const MOVES = new Map([
    ['w', [-1, 0]],
    ['s', [1, 0]],
    ['a', [0, -1]],
    ['d', [0, 1]],
]);
/** What the physical keys type on a US keyboard, where their codes do not tell. */
const US_KEYS = new Map([
    ['Comma', ','],
    ['Period', '.'],
    ['Slash', '/'],
    ['Minus', '-'],
    ['Equal', '='],
]);
/** The share of the threads' height that a page key scrolls by. */
const PAGE_SHARE = 0.8;
/** The briefest tap moves as far as holding the key for this many seconds. */
const TAP = 0.04;

/** @param {App} app @param {() => number} pointerShare */
function listenToMoves(app, pointerShare) {
    /** @type {Map<string, string>} letters, by physical key */
    const held = new Map();
    let frame = 0;
    /** @param {string} letter @param {number} seconds */
    const move = (letter, seconds) => {
        const [zoom, pan] = MOVES.get(letter) ?? [0, 0];
        const {from, to} = app.state.view;
        if (zoom) app.zoom(Math.exp(zoom * ZOOM_SPEED * seconds), from + (to - from) * pointerShare());
        else app.pan(pan * PAN_SPEED * seconds * (to - from));
    };
    /** @param {number} last */
    const scheduleFrame = last =>
        (frame = requestAnimationFrame(() => {
            const now = performance.now();
            held.forEach(letter => move(letter, Math.min(0.1, (now - last) / 1000)));
            if (held.size) scheduleFrame(now);
        }));
    addEventListener('keyup', event => held.delete(event.code));
    addEventListener('blur', () => held.clear());
    return (/** @type {string} */ code, /** @type {string} */ letter) => {
        if (held.has(code)) return;
        held.set(code, letter);
        move(letter, TAP);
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

/**
 * The way back down to where the user went up from, if that is inside the call. Otherwise the callee nearest to the
 * middle of the view.
 * @param {App} app @param {number} span @param {Pick[]} trail the picks that Up has left, the latest last
 * @returns {Pick | null}
 */
function calleeOf(app, span, trail) {
    const {spans} = app.capture;
    const last = trail.pop();
    if (last && callerOf(app, last) === span) return last;
    trail.length = 0;
    const {view} = app.state;
    const {thread, depth} = spans.placeOf(span);
    const [first, end] = spans.calleesOf(span);
    const nearest = spans.near(thread, depth + 1, (view.from + view.to) / 2, Infinity);
    return first < end ? {what: 'call', index: clamp(nearest, first, end - 1)} : null;
}

/** @param {App} app @param {Pick} pick */
function callerOf({capture}, {what, index}) {
    return what === 'call' ? capture.spans.callerOf(index) : capture.spanAround(index);
}

/** @param {App} app @param {string} key an arrow @param {Pick[]} trail */
function walk(app, key, trail) {
    const {spans} = app.capture;
    const {pick, view} = app.state;
    const direction = key === 'ArrowRight' ? 1 : key === 'ArrowLeft' ? -1 : 0;
    let span = -1;
    if (!pick) {
        span = spans.near(currentLane(app)?.thread ?? 0, 0, (view.from + view.to) / 2, Infinity);
    } else if (pick.what === 'mark' && direction) {
        stepThroughMarks(app, direction);
    } else if (key === 'ArrowUp') {
        span = callerOf(app, pick);
        if (span >= 0) trail.push(pick);
    } else if (pick.what === 'call' && direction) {
        const {thread, depth} = spans.placeOf(pick.index);
        const [first, end] = spans.level(thread, depth);
        span = clamp(pick.index + direction, first, end - 1);
    } else if (pick.what === 'call') {
        const callee = calleeOf(app, pick.index, trail);
        if (callee) app.reveal(callee);
    }
    if (span >= 0) app.reveal({what: 'call', index: span});
}

/** @param {App} app */
function clearOne(app) {
    const {highlight, pick, search, range, filters} = app.state;
    if (highlight) app.set({highlight: null});
    else if (pick) app.set({pick: null});
    else if (search) app.set({search: ''});
    else if (range) app.set({range: null});
    else if (filters.length) app.set({filters: filters.slice(0, -1)});
}

/**
 * @param {Timeline} timeline @param {Pick[]} trail
 * @returns {Record<string, () => void>}
 */
function actionsOf(timeline, trail) {
    const {app} = timeline;
    const page = PAGE_SHARE * timeline.scroller.clientHeight;
    const {pick, range, view} = app.state;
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
        Escape: () => clearOne(app),
        PageUp: () => timeline.scrollBy(-page),
        PageDown: () => timeline.scrollBy(page),
        Home: () => timeline.scrollBy(-Infinity),
        End: () => timeline.scrollBy(Infinity),
        ...Object.fromEntries(
            ['Left', 'Right', 'Up', 'Down'].map(way => [`Arrow${way}`, () => walk(app, `Arrow${way}`, trail)]),
        ),
        ...Object.fromEntries(TABS.map((tab, i) => [i + 1, () => app.set({tab})])),
    };
}

/**
 * What a key means. That is what it types, whatever Caps Lock does. If that has no meaning, as in another script, it is
 * what the key types on a US keyboard; though another Latin letter may stand only for a move, whose keys are chosen for
 * where they lie.
 * @param {KeyboardEvent} event @param {(key: string) => boolean} hasMeaning
 */
function meaningOf({key, code, shiftKey}, hasMeaning) {
    const isLetter = /^[a-z]$/i.test(key);
    const physical = US_KEYS.get(code) ?? /^(?:Key|Digit)(.)$/.exec(code)?.[1].toLowerCase() ?? '';
    const typed = isLetter ? key.toLowerCase() : key;
    const meant = hasMeaning(typed) || (isLetter && !MOVES.has(physical)) ? typed : physical;
    return meant === 'n' && shiftKey ? 'N' : meant;
}

/** @param {KeyboardEvent} event */
function isForOthers(event) {
    const {target, key} = event;
    const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState('AltGraph');
    const isTyping = target instanceof HTMLInputElement && !/^(Page|Arrow)(Up|Down)$/.test(key);
    const isChoosing = target instanceof HTMLSelectElement;
    return event.defaultPrevented || isShortcut || isTyping || isChoosing || !!document.querySelector('dialog[open]');
}

/** @param {Timeline} timeline @param {() => number} pointerShare */
export function listenToKeys(timeline, pointerShare) {
    const startMoving = listenToMoves(timeline.app, pointerShare);
    /** @type {Pick[]} */
    const trail = [];
    addEventListener('keydown', event => {
        if (isForOthers(event)) return;
        const actions = actionsOf(timeline, trail);
        const key = meaningOf(event, each => MOVES.has(each) || each in actions);
        if (MOVES.has(key)) startMoving(event.code, key);
        else if (key in actions) actions[key]();
        else return;
        event.preventDefault();
    });
    // These have uses of their own for the arrows, which they get only when the keyboard has led to them.
    addEventListener('click', ({detail}) => {
        if (detail > 0 && document.activeElement?.matches('[role="tab"], [role="separator"]'))
            timeline.scroller.focus({preventScroll: true});
    });
}
