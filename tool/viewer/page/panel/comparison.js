// A call beside its function's median call, as `calls --slowest` has them: where the time and the bytes went.
/** @import {App} from '../app.js' */
/** @import {Place} from '../capture/payload.js' */
/** @import {Child} from '../dom.js' */
import {button, element} from '../dom.js';
import {CallSums} from '../figures/call_sums.js';
import {rowsOf} from '../figures/groups.js';
import {counted, estimatedBlocks, estimatedBytes, formatDuration} from '../format.js';
import {placeCells, remark, shortTable} from './parts.js';

const LISTED = 4;
/** A call is typical if its duration is within this ratio of the median. */
const TYPICAL_RATIO = 1.25;

/** @typedef {Map<number, {amount: number, cells: Child[]}>} Side */

/**
 * The rows in which the call exceeds the median one by most.
 * @param {string} title @param {Side[]} sides @param {(id: number) => Place} placeOf @param {(id: number) => void} choose
 */
function contrast(title, sides, placeOf, choose) {
    const excessOf = (/** @type {number} */ id) => (sides[0].get(id)?.amount ?? 0) - (sides[1].get(id)?.amount ?? 0);
    const rows = [...new Set(sides.flatMap(side => [...side.keys()]))].sort((a, b) => excessOf(b) - excessOf(a));
    const total = [...sides[0].values()].reduce((sum, {amount}) => sum + amount, 0);
    const columns = sides.map((side, i) => ({
        title: i ? 'median call' : 'this call',
        key: () => 0,
        cells: (/** @type {number} */ id) => side.get(id)?.cells ?? ['–'],
    }));
    return (
        rows.length > 0 &&
        shortTable(
            title,
            {
                rows,
                columns: [{title, key: () => 0, cells: id => placeCells(placeOf(id))}, ...columns],
                describe: id => ({key: id, share: Math.max(0, excessOf(id)) / (total || 1)}),
                choose: id => sides[0].has(id) && choose(id),
            },
            LISTED,
        )
    );
}

/**
 * @param {App} app @param {number} span @param {Uint32Array} peers the spans of its function @param {number} median
 * @returns {Child[]}
 */
export function comparison(app, span, peers, median) {
    const {capture} = app;
    const {spans, facts} = capture;
    const distance = (/** @type {number} */ each) => Math.abs(spans.durationOf(each) - median);
    const typical = peers.reduce((best, peer) => (distance(peer) < distance(best) ? peer : best));
    if (spans.durationOf(span) <= TYPICAL_RATIO * median) return [];
    if (spans.durationOf(typical) > TYPICAL_RATIO * median)
        return [
            remark('No call of the median length is on this page. `spall-alloc calls --slowest` compares with one.'),
        ];
    const sums = [span, typical].map(each => new CallSums(capture).add(each, each + 1).sums);
    const times = sums.map(
        side =>
            new Map(
                [...side].map(([id, {self, calls}]) => [
                    id,
                    {amount: self, cells: [formatDuration(self), element('small', {}, counted(calls, 'call'))]},
                ]),
            ),
    );
    const bytes = [span, typical].map(
        each =>
            new Map(
                rowsOf(capture, app.heap().selectInside(each), 'site').map(row => [
                    row.id,
                    {
                        amount: row.bytes.value,
                        cells: [estimatedBytes(row.bytes), element('small', {}, estimatedBlocks(row.count))],
                    },
                ]),
            ),
    );
    return [
        contrast(
            'Self time, against the median',
            times,
            id => facts.functions[id],
            id => app.reveal({what: 'call', index: sums[0].get(id)?.longestSpan ?? span}),
        ),
        contrast(
            'Bytes, against the median',
            bytes,
            id => facts.sites[id],
            id => app.filterToCall(span, {by: 'site', shape: 'table', highlight: {by: 'site', id}}),
        ),
        element(
            'div',
            {class: 'actions'},
            button({}, () => app.goToCall(typical), 'Go to the median call'),
        ),
    ];
}
