// The bar at the top, and the banner under it.
/** @import {App} from './app.js' */
import {commandFor} from './commands.js';
import {byId, element, fill} from './dom.js';
import {counted, formatCount, formatDuration, formatRange} from './format.js';

/** So that a search of millions of calls does not run for every letter. */
const TYPING_PAUSE_MILLISECONDS = 120;

/** @param {App} app */
function describeMatches(app) {
    const search = app.search();
    if (!search) return '';
    const number = search.numberOf(app.state.pick);
    const noun = !search.marks.length
        ? 'call'
        : search.calls.length
          ? 'result'
          : app.isSampled
            ? 'sample'
            : 'allocation';
    return search.count ? (number ? `${formatCount(number)} of ` : '') + counted(search.count, noun) : 'no match';
}

/** @param {App} app */
function bindSearch(app) {
    const box = /** @type {HTMLInputElement} */ (byId('search'));
    let timer = 0;
    /** @param {1 | -1} direction */
    const step = direction => {
        clearTimeout(timer);
        app.set({search: box.value, highlight: null});
        app.stepSearch(direction);
    };
    box.addEventListener('input', () => {
        clearTimeout(timer);
        timer = setTimeout(() => app.set({search: box.value, highlight: null}), TYPING_PAUSE_MILLISECONDS);
    });
    box.addEventListener('keydown', event => {
        if (event.key === 'Enter') step(event.shiftKey ? -1 : 1);
        if (event.key !== 'Escape') return;
        // By default Escape empties the box, but the matches should stay.
        event.preventDefault();
        byId('threads').focus();
    });
    byId('next').addEventListener('click', () => step(1));
    byId('previous').addEventListener('click', () => step(-1));
    app.watch(
        () => [app.state.search],
        () => (box.value = app.state.search),
    );
    app.watch(
        () => [app.search(), app.state.pick],
        () => (byId('matches').textContent = describeMatches(app)),
    );
}

/**
 * Applies the theme, and calls `onChange` whenever the colours change.
 * @param {App} app @param {() => void} onChange
 */
export function bindTheme(app, onChange) {
    const system = matchMedia('(prefers-color-scheme: dark)');
    const usual = () => (system.matches ? 'dark' : 'light');
    const apply = () => {
        document.documentElement.dataset.theme = app.state.theme === 'auto' ? usual() : app.state.theme;
        onChange();
    };
    system.addEventListener('change', apply);
    app.watch(() => [app.state.theme], apply);
    byId('theme').addEventListener('click', () => {
        const theme = document.documentElement.dataset.theme === 'dark' ? 'light' : 'dark';
        app.set({theme: theme === usual() ? 'auto' : theme});
    });
}

/** @param {string} kind @param {string} heading @param {string[]} sentences */
function notice(kind, heading, sentences) {
    return (
        sentences.length > 0 &&
        element(
            'details',
            {class: kind, open: kind === 'warning' && sentences.length <= 3 ? '' : undefined},
            element('summary', {}, element('b', {}, heading), ' ', element('span', {}, sentences.join('; '))),
            element('ul', {}, ...sentences.map(sentence => element('li', {}, sentence))),
        )
    );
}

/**
 * The selected range or the view, narrowed about its middle until a page is likely to hold all of it.
 * @param {App} app
 */
function detailedPart({state, capture: {facts}}) {
    const {from, to} = state.range ?? state.view;
    const width = Math.min(to - from, ((facts.to - facts.from) * facts.keptShare) / 2);
    const step = 10 ** Math.floor(Math.log10(Math.max(1, width / 10)));
    return {
        from: Math.floor((from + to - width) / 2 / step) * step,
        to: Math.ceil((from + to + width) / 2 / step) * step,
    };
}

/** @param {App} app */
function bindBanner(app) {
    const {facts} = app.capture;
    const command = element('code', {class: 'command'});
    fill(byId('banner'), [
        notice(
            'warning',
            facts.isComplete ? counted(facts.warnings.length, 'warning') : 'The capture is incomplete',
            facts.warnings,
        ),
        facts.abridgement &&
            element(
                'p',
                {class: 'abridged'},
                element('b', {}, 'Abridged'),
                ` This page keeps ${facts.abridgement}. For full detail around the view or the selected range, run:`,
                command,
            ),
        notice('note', counted(facts.notes.length, 'note'), facts.notes),
    ]);
    if (facts.abridgement)
        app.watch(
            () => [app.state.range ?? app.state.view],
            () => (command.textContent = commandFor('view', facts, detailedPart(app))),
        );
}

/** @param {App} app */
function bindMemoryChoice(app) {
    const {memories} = app.capture;
    const menu = /** @type {HTMLSelectElement} */ (byId('memory'));
    fill(
        menu,
        memories.map(({name}) => element('option', {}, name)),
    );
    byId('memory-choice').hidden = memories.length < 2;
    let isByPointer = false;
    menu.addEventListener('pointerdown', () => (isByPointer = true));
    menu.addEventListener('blur', () => (isByPointer = false));
    menu.addEventListener('change', () => {
        app.set({memory: menu.selectedIndex, highlight: null, pick: null});
        // The menu would keep every key for itself.
        if (isByPointer) byId('threads').focus();
    });
    app.watch(
        () => [app.state.memory],
        () => (menu.selectedIndex = app.state.memory),
    );
}

/** @param {App} app */
export function bindToolbar(app) {
    const {facts} = app.capture;
    const isWhole = facts.from === 0 && facts.to === facts.duration;
    document.title = `${facts.name} – spall-alloc`;
    byId('title').textContent = facts.name;
    byId('subtitle').textContent = isWhole
        ? formatDuration(facts.duration)
        : `${formatRange(facts)}, of ${formatDuration(facts.duration)}`;
    byId('whole').addEventListener('click', () => app.set({view: app.first.view}, true));
    byId('help-button').addEventListener('click', () => /** @type {HTMLDialogElement} */ (byId('help')).showModal());
    bindMemoryChoice(app);
    bindSearch(app);
    bindBanner(app);
}
