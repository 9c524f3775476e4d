// The traced functions, with the figures of `calls`.
/** @import {App} from '../app.js' */
/** @import {CallFigures} from '../capture/payload.js' */
import {element} from '../dom.js';
import {formatCount, formatDuration} from '../format.js';
import {placeCells, remark} from './parts.js';
import {Table} from './table.js';

const table = new Table(2);

/** @param {App} app */
export function functionsTab(app) {
    const rows = app.capture.facts.functions.flatMap(({figures, ...place}, id) =>
        figures && place.kind !== 'stall' ? [{id, place, figures}] : [],
    );
    const muted = new Set(app.capture.facts.muted);
    if (!rows.length)
        return [
            remark(
                'No calls were traced. Build the program with -finstrument-functions, or mark its parts with SPALL_SCOPE.',
            ),
        ];
    /** @param {Exclude<keyof CallFigures, 'isMedianExact'>} title */
    const column = title => ({
        title,
        key: (/** @type {typeof rows[0]} */ {figures}) => figures[title],
        cells: (/** @type {typeof rows[0]} */ {figures}) => [
            title === 'median' && !figures.isMedianExact && '~',
            (title === 'calls' ? formatCount : formatDuration)(figures[title]),
        ],
    });
    return [
        remark('Click a function to go to its slowest call.'),
        table.show({
            rows,
            columns: [
                {
                    title: 'function',
                    key: row => row.place.name,
                    cells: row => [
                        placeCells(row.place)[0],
                        muted.has(row.place.name) && element('small', {}, 'muted'),
                    ],
                },
                column('calls'),
                column('total'),
                column('self'),
                column('median'),
                column('longest'),
            ],
            describe: ({id}) => ({
                key: id,
                title: app.longestCalls[id] < 0 ? 'Its calls are too short to be on this page' : undefined,
            }),
            choose: ({id}) => app.longestCalls[id] >= 0 && app.goToCall(app.longestCalls[id]),
        }),
    ];
}
