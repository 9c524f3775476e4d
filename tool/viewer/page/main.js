// Reads the page's data, and starts its parts.
import {App} from './app.js';
import {Capture} from './capture/capture.js';
import {readPayload} from './capture/payload.js';
import {byId} from './dom.js';
import {listenToKeys} from './keys.js';
import {bindPanel} from './panel/panel.js';
import {fromFragment, toFragment} from './state.js';
import {bindLegends} from './timeline/legends.js';
import {listenToPointer} from './timeline/pointer.js';
import {Timeline} from './timeline/timeline.js';
import {bindTheme, bindToolbar} from './toolbar.js';

/** Browsers refuse to change the URL many times a second. */
const FRAGMENT_PAUSE_MILLISECONDS = 150;
/** Jumps closer together than this, as from a held key, are one step for the Back button. */
const JUMP_PAUSE_MILLISECONDS = 400;

/** Marks the entries of the history that the page has written. */
const OWN_ENTRY = 'visited';

/** @param {Timeline} timeline */
function bindFragment(timeline) {
    const {app} = timeline;
    let timer = 0;
    let lastJump = -Infinity;
    let before = app.state;
    const urlOf = (state = app.state) => `#${toFragment(state, app.first)}`;
    app.listeners.push((_, isJump) => {
        clearTimeout(timer);
        if (isJump && urlOf() !== urlOf(before) && performance.now() - lastJump > JUMP_PAUSE_MILLISECONDS) {
            history.replaceState(OWN_ENTRY, '', urlOf(before));
            history.pushState(OWN_ENTRY, '', urlOf());
        }
        if (isJump) lastJump = performance.now();
        before = app.state;
        timer = setTimeout(() => history.replaceState(OWN_ENTRY, '', urlOf()), FRAGMENT_PAUSE_MILLISECONDS);
    });
    addEventListener('popstate', event => {
        const state = fromFragment(location.hash, app.first, app.capture);
        lastJump = -Infinity;
        // Back and Forward go to another place, in the same colours.
        app.set(event.state === OWN_ENTRY ? {...state, theme: app.state.theme} : state);
        if (event.state !== OWN_ENTRY) timeline.scrollToChosen();
    });
}

async function start() {
    const payload = byId('payload');
    const app = new App(new Capture(await readPayload(payload.textContent ?? '')));
    payload.remove();
    app.state = fromFragment(location.hash, app.first, app.capture);
    byId('page').hidden = false;
    bindToolbar(app);
    bindLegends(app);
    bindPanel(app);
    const timeline = new Timeline(app);
    bindFragment(timeline);
    timeline.scrollToChosen();
    bindTheme(app, () => timeline.changeTheme());
    listenToKeys(timeline, listenToPointer(timeline));
    byId('loading').remove();
    // For the browser's console, the tests and the benchmark.
    Object.assign(window, {timeline});
}

start().catch(error => {
    byId('page').hidden = true;
    byId('loading').textContent =
        `This page cannot be shown. The file may be damaged, or the browser too old. (${error})`;
});
