// Elements that several tabs use.
/** @import {App} from '../app.js' */
/** @import {Place} from '../capture/payload.js' */
/** @import {Child} from '../dom.js' */
/** @import {Grouping, Row} from '../figures/groups.js' */
/** @import {Selection} from '../figures/heap.js' */
/** @import {Column, TableContent} from './table.js' */
import {element, swatch} from '../dom.js';
import {UNKNOWN_TYPE, rowsOf, typesOfSites} from '../figures/groups.js';
import {estimatedBytes, estimatedCount, formatBytes, formatInterval, formatPlace, formatShare} from '../format.js';
import {fitName, fittedCode} from '../names.js';
import {formatInFull} from './metrics.js';
import {rowElements} from './table.js';

/** In letters. */
const TYPE_ROOM = 28;
const LISTED_TYPES = 12;

/** @param {Place} place @param {Child} [key] its colour */
export function placeCells(place, key) {
    return [fittedCode(place.name, key), element('small', {title: place.file}, formatPlace(place))];
}

/** @param {string[]} types of a site's blocks */
function typeCell([first, ...others]) {
    return (
        (first !== UNKNOWN_TYPE || others.length > 0) &&
        element(
            'small',
            {class: 'type', title: [first, ...others].slice(0, LISTED_TYPES).join('\n')},
            fitName(first, TYPE_ROOM, 2 * TYPE_ROOM),
            others.length > 0 && ` and ${others.length} more`,
        )
    );
}

/**
 * @param {App} app @param {Grouping} grouping @param {Selection} selection @param {(row: Row) => void} choose
 * @returns {TableContent<Row>}
 */
export function groupContent(app, grouping, selection, choose) {
    const rows = rowsOf(app.capture, selection, grouping);
    const types = grouping === 'site' && typesOfSites(app.capture, selection);
    const total = rows.reduce((sum, row) => sum + row.bytes.value, 0);
    const series = app.series();
    /** @type {Column<Row>[]} */
    const columns = [
        {
            title: grouping,
            key: row => (grouping === 'size' ? row.id : row.name),
            cells: row => [
                ...placeCells(row, series.grouping === grouping && swatch(series.ofGroup[row.id])),
                types && typeCell(types[row.id]),
            ],
        },
        {
            title: 'bytes',
            key: row => row.bytes.value,
            cells: row => [estimatedBytes(row.bytes), element('small', {}, formatInterval(row.bytes, formatBytes))],
        },
        {title: 'share', key: row => row.bytes.value, cells: row => [formatShare(row.bytes.value, total)]},
        {title: 'blocks', key: row => row.count.value, cells: row => [estimatedCount(row.count)]},
    ];
    return {
        columns,
        rows,
        choose,
        describe: row => ({key: row.id, title: formatInFull(row), share: row.bytes.value / (total || 1)}),
    };
}

/**
 * A section with the first rows of a table, in the order given.
 * @template Item
 * @param {string} title @param {TableContent<Item>} content @param {number} limit @param {Child[]} after
 */
export function shortTable(title, content, limit, ...after) {
    const headings = content.columns.map((column, i) =>
        element('th', {scope: 'col'}, i ? column.title : element('h3', {}, title)),
    );
    const rows = content.rows.slice(0, limit).flatMap(row => rowElements(content, row));
    return element(
        'section',
        {'aria-label': title},
        element('table', {}, element('thead', {}, element('tr', {}, ...headings)), element('tbody', {}, ...rows)),
        ...after,
    );
}

/** @param {string} title @param {Child[]} children */
export function section(title, ...children) {
    return element('section', {'aria-label': title}, element('h3', {}, title), ...children);
}

/** @param {Child[]} children */
export function remark(...children) {
    return element('p', {class: 'remark'}, ...children);
}

/** @param {Record<string, Child | Child[]>} entries those that are empty are left out */
export function factList(entries) {
    return element(
        'dl',
        {},
        ...Object.entries(entries).flatMap(([name, value]) =>
            value ? [element('dt', {}, name), element('dd', {}, ...[value].flat())] : [],
        ),
    );
}

/** @param {string} text */
export function commandLine(text) {
    return element('p', {}, element('code', {class: 'command'}, text));
}
