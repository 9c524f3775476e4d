// Elements that several tabs use.
/** @import {App} from '../app.js' */
/** @import {Place} from '../capture/payload.js' */
/** @import {Child} from '../dom.js' */
/** @import {Grouping, Row} from '../figures/groups.js' */
/** @import {Column, TableContent} from './table.js' */
import {STACK_BROKEN, STACK_TOO_DEEP} from '../capture/samples.js';
import {element, swatch} from '../dom.js';
import {
    estimatedBytes,
    estimatedCount,
    shortPath,
    formatBytes,
    formatInterval,
    formatPlace,
    formatShare,
} from '../format.js';
import {formatInFull} from './metrics.js';
import {rowElements} from './table.js';

/** @param {Place} place @param {Child} [key] its colour */
export function placeCells(place, key) {
    return [
        element('code', {title: place.name}, key, place.name),
        element('small', {title: place.file}, formatPlace(place)),
    ];
}

/**
 * @param {App} app @param {Grouping} grouping @param {Row[]} rows @param {(row: Row) => void} choose
 * @returns {TableContent<Row>}
 */
export function groupContent(app, grouping, rows, choose) {
    const total = rows.reduce((sum, row) => sum + row.bytes.value, 0);
    const series = app.series();
    /** @type {Column<Row>[]} */
    const columns = [
        {
            title: grouping,
            key: row => (grouping === 'size' ? row.id : row.name),
            cells: row => placeCells(row, series.grouping === grouping && swatch(series.ofGroup[row.id])),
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

/** @param {App} app @param {number} sample */
export function backtraceOf({capture}, sample, limit = Infinity) {
    const frames = capture.stacks.backtrace(capture.samples.stacks[sample]);
    const flags = capture.samples.flags[sample];
    const site = capture.siteOf(sample);
    const siteFrame = frames.find(({name, line}) => name === site.name && line === site.line);
    const ending =
        frames.length > limit
            ? `and ${frames.length - limit} more`
            : flags & STACK_TOO_DEEP
              ? 'The outer frames are missing: the stack was too deep.'
              : flags & STACK_BROKEN
                ? 'It stops at code that could not be unwound.'
                : !frames.length && 'None was recorded.';
    return element(
        'div',
        {},
        element(
            'ol',
            {class: 'backtrace'},
            ...frames
                .slice(0, limit)
                .map(frame =>
                    element(
                        'li',
                        {class: frame === siteFrame ? 'site' : undefined},
                        element('code', {}, frame.name),
                        ' ',
                        element(
                            'small',
                            {title: frame.line ? `${frame.file}:${frame.line}` : frame.module},
                            frame.isInlined && 'inlined, ',
                            formatPlace(frame) || shortPath(frame.module),
                        ),
                    ),
                ),
        ),
        ending && remark(ending),
    );
}
