// Shows a long name in the longest of its shorter forms that fits. The forms come from tool/symbols/short_names.c.
/** @import {Child} from './dom.js' */
import {element} from './dom.js';

/** In CSS pixels: of a letter of the monospaced font, and of what may stand before a name. */
const LETTER_WIDTH = 7.25;
const INSET = 16;
/** A name in the panel takes up to this many lines rather than look like another. */
const MAX_LINES = 3;
const MIN_SPLIT_ROOM = 10;

/** @type {Map<string, {forms: string[], distinctCount: number}>} the forms include the name itself */
const shortNames = new Map();

/** @param {Float64Array} column @param {string[]} texts */
export function readShortNames(column, texts) {
    for (let at = 0; at < column.length; at += 3 + column[at + 2]) {
        const ids = [column[at], ...column.subarray(at + 3, at + 3 + column[at + 2])];
        shortNames.set(texts[ids[0]], {forms: ids.map(id => texts[id]), distinctCount: column[at + 1] + 1});
    }
}

/** @param {string} name */
export function formsOf(name) {
    return shortNames.get(name)?.forms ?? [name];
}

/**
 * @param {string} name @param {number} room in letters
 * @param {number} mostRoom what it may take if only that tells it from other names
 */
export function fitName(name, room, mostRoom = room) {
    if (name.length <= room) return name;
    const {forms, distinctCount} = shortNames.get(name) ?? {forms: [name], distinctCount: 1};
    const form = forms.find((each, i) => each.length <= (i === distinctCount - 1 ? mostRoom : room));
    if (form) return form;
    // Its middle goes, since a library's names tend to start alike. But a few letters say most at the start.
    const letters = [...forms[forms.length - 1]];
    const head = mostRoom < MIN_SPLIT_ROOM ? mostRoom - 1 : Math.floor(mostRoom / 3);
    return letters.length > mostRoom
        ? `${letters.slice(0, head).join('')}…${letters.slice(letters.length + head + 1 - mostRoom).join('')}`
        : letters.join('');
}

/**
 * A name that has a fixed room.
 * @param {string} name @param {number} room
 */
export function shortCode(name, room = 48) {
    return element('code', {title: name}, fitName(name, room, 2 * room));
}

/**
 * A name that `bindNames` fits to the width of its parent.
 * @param {string} name @param {Child} [key] its colour
 */
export function fittedCode(name, key, lines = MAX_LINES) {
    return element(
        'code',
        {title: lines > 1 ? name : undefined, 'data-name': name, 'data-lines': lines},
        key,
        fitName(name, 40),
    );
}

/**
 * Keeps the names within an element fitted, as they are added and as it is resized.
 * @param {HTMLElement} root
 */
export function bindNames(root) {
    const fitAll = () => {
        const codes = /** @type {HTMLElement[]} */ ([...root.querySelectorAll('[data-name]')]);
        // Measure them all first, so that the page is laid out only once.
        const widths = codes.map(code => code.parentElement?.clientWidth ?? 0);
        codes.forEach(({dataset: {name = '', lines = 1}, lastChild}, i) => {
            const room = Math.max(3, Math.floor((widths[i] - (+lines > 1 ? INSET : 0)) / LETTER_WIDTH));
            if (lastChild) lastChild.nodeValue = fitName(name, room, +lines * room);
        });
    };
    new MutationObserver(fitAll).observe(root, {childList: true, subtree: true});
    new ResizeObserver(() => requestAnimationFrame(fitAll)).observe(root);
}
