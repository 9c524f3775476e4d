// The range and the filters that hold, each as a button that removes it.
/** @import {App} from '../app.js' */
/** @import {Child} from '../dom.js' */
/** @import {Filter} from '../figures/filters.js' */
import {button, element} from '../dom.js';
import {typeTest} from '../figures/filters.js';
import {describeGroup} from '../figures/groups.js';
import {formatPlace, formatRange} from '../format.js';
import {shortCode} from '../names.js';

/** In letters. */
const NAME_ROOM = 28;

/** @param {string} kind @param {() => void} remove @param {Child[]} children */
function chip(kind, remove, ...children) {
    return button(
        {class: 'chip', title: 'Remove this filter', 'data-key': kind},
        remove,
        element('small', {}, kind),
        ' ',
        ...children,
    );
}

/** @param {App} app @param {Filter} filter */
function filterChip(app, filter) {
    const {capture} = app;
    const {by, id} = filter;
    const group = describeGroup(capture, by, id);
    const hasType = by === 'type' && typeTest(capture, id);
    const isWider = hasType && capture.samples.types.some((type, sample) => type !== id && hasType(sample));
    return chip(
        by,
        () => app.set({filters: app.state.filters.filter(each => each !== filter)}, true),
        shortCode(group.name, NAME_ROOM),
        group.line > 0 && element('small', {}, ` ${formatPlace(group)}`),
        isWider && element('small', {}, ' and all its arrays'),
    );
}

/** @param {App} app */
export function filterChips(app) {
    const {range, filters} = app.state;
    return [
        range && chip('time', () => app.set({range: null}), formatRange(range)),
        ...filters.map(filter => filterChip(app, filter)),
    ];
}
