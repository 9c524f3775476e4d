// A table that sorts by any column, and shows more rows on request.
/** @import {Child} from '../dom.js' */
import {button, element, refill} from '../dom.js';
import {formatCount} from '../format.js';

const ROWS_AT_A_TIME = 100;

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Child[]} cells
 * @property {(row: Row) => number | string} key numbers sort with the largest first
 */

/**
 * @template Row
 * @typedef {object} TableContent
 * @property {Column<Row>[]} columns the first names the row
 * @property {Row[]} rows
 * @property {(row: Row) => {key: number, title?: string, isPressed?: boolean, share?: number, more?: Child}} describe
 * @property {(row: Row) => void} choose
 */

/** Keeps its sort order when its content is replaced. */
export class Table {
    isReversed = false;
    limit = ROWS_AT_A_TIME;

    /** @param {number} sortedBy a column */
    constructor(sortedBy) {
        this.sortedBy = sortedBy;
    }

    /**
     * @template Row
     * @param {TableContent<Row>} content
     */
    show(content) {
        const table = element('table');
        const update = () => refill(table, this.parts(content, update));
        update();
        return table;
    }

    /**
     * @template Row
     * @param {TableContent<Row>} content @param {() => void} update
     */
    parts(content, update) {
        const {columns, rows} = content;
        const {key} = columns[this.sortedBy];
        const isAscending = (rows.length > 0 && typeof key(rows[0]) === 'string') !== this.isReversed;
        const sorted = [...rows].sort((a, b) => (isAscending ? 1 : -1) * (+(key(a) > key(b)) - +(key(a) < key(b))));
        const headings = columns.map(({title}, i) =>
            element(
                'th',
                {scope: 'col', 'aria-sort': i !== this.sortedBy ? undefined : isAscending ? 'ascending' : 'descending'},
                button(
                    {'data-key': `sort ${i}`},
                    () => {
                        this.isReversed = i === this.sortedBy && !this.isReversed;
                        this.sortedBy = i;
                        update();
                    },
                    title,
                ),
            ),
        );
        const showMore = () => {
            this.limit += 4 * ROWS_AT_A_TIME;
            update();
        };
        return [
            element('thead', {}, element('tr', {}, ...headings)),
            element('tbody', {}, ...sorted.slice(0, this.limit).flatMap(row => rowElements(content, row))),
            rows.length > this.limit &&
                element(
                    'caption',
                    {},
                    button(
                        {class: 'link', 'data-key': 'more'},
                        showMore,
                        `Show more (${formatCount(rows.length - this.limit)} left)`,
                    ),
                ),
        ];
    }
}

/**
 * @template Row
 * @param {TableContent<Row>} content @param {Row} row
 */
export function rowElements({columns, describe, choose}, row) {
    const {key, title, isPressed, share, more} = describe(row);
    const [name, ...figures] = columns.map(({cells}) => cells(row));
    const line = element(
        'tr',
        {class: isPressed ? 'row pressed' : 'row', title, style: `--share: ${100 * (share ?? 0)}%`},
        element(
            'td',
            {},
            element('button', {type: 'button', 'aria-pressed': isPressed, 'data-key': `row ${key}`}, ...name),
        ),
        ...figures.map(cells => element('td', {}, ...cells)),
    );
    line.addEventListener('click', () => choose(row));
    return [line, more && element('tr', {class: 'more'}, element('td', {colspan: columns.length}, more))];
}
