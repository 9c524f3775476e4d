// The traced functions, with the figures of `calls`.
/** @import {App} from '../app.js' */
/** @import {CallFigures, TracedFunction} from '../capture/payload.js' */
/** @import {Column} from './table.js' */
import {callsCommand} from '../commands.js';
import {element} from '../dom.js';
import {figuresWithin} from '../figures/call_sums.js';
import {choosesThreads} from '../figures/filters.js';
import {formatBytes, formatCount, formatDuration} from '../format.js';
import {commandLine, placeCells, remark} from './parts.js';
import {Table} from './table.js';

/** @typedef {{id: number, place: TracedFunction, figures: CallFigures}} Row */

const table = new Table(2);

/**
 * @param {App} app @param {Exclude<keyof CallFigures, 'isMedianExact'>} key
 * @returns {Column<Row>}
 */
function column(app, key) {
    const format = key === 'calls' ? formatCount : key === 'bytes' ? formatBytes : formatDuration;
    const isEstimate = (/** @type {CallFigures} */ {isMedianExact}) =>
        key === 'bytes' ? app.isSampled : ['median', 'p99'].includes(key) && !isMedianExact;
    return {
        title: key === 'longest' ? 'max' : key,
        key: ({figures}) => figures[key],
        cells: ({figures}) =>
            key === 'bytes' && !figures.bytes ? ['–'] : [isEstimate(figures) && '~', format(figures[key])],
    };
}

/** @param {App} app */
export function functionsTab(app) {
    const {facts, spans} = app.capture;
    const {range, filters, memory} = app.state;
    const traced = facts.functions.flatMap((place, id) =>
        place.figures && place.kind !== 'stall' ? [{id, place, figures: place.figures}] : [],
    );
    if (!traced.length)
        return [
            remark(
                facts.isFromWindows
                    ? 'No calls were traced. Build the program with -finstrument-functions, or mark its parts with SPALL_SCOPE.'
                    : 'No calls were traced. Run the program with --trace, build it with -finstrument-functions, or mark its parts with SPALL_SCOPE.',
            ),
        ];
    const chosen = (range || filters.length > 0 || memory > 0) && figuresWithin(app.heap(), app.range);
    const rows = traced.flatMap(row => {
        const figures = chosen ? chosen.get(row.id) : row.figures;
        return figures ? [{...row, figures}] : [];
    });
    const lacksCalls =
        chosen && (facts.shortestSpan > 0 || spans.count < traced.reduce((sum, row) => sum + row.figures.calls, 0));
    const choosesBlocks = memory > 0 || !filters.every(choosesThreads);
    const muted = new Set(facts.muted);
    const longest = app.longestChosen();
    const list = table.show({
        rows,
        columns: [
            {
                title: 'function',
                key: row => row.place.name,
                cells: ({place}) => [...placeCells(place), muted.has(place.name) && element('small', {}, 'muted')],
            },
            .../** @type {const} */ (['calls', 'total', 'self', 'median', 'p99', 'longest', 'bytes']).map(key =>
                column(app, key),
            ),
        ],
        describe: ({id}) => ({
            key: id,
            title: longest[id] < 0 ? 'Its calls are too short to be on this page' : undefined,
        }),
        choose: ({id}) => longest[id] >= 0 && app.goToCall(longest[id]),
    });
    list.className = 'functions';
    return [
        remark(
            'Click a function for its slowest call and its histogram.',
            range && ' These are the calls that begin in the range.',
            choosesBlocks && ' Bytes are those of the blocks that are shown.',
            lacksCalls && ' Only the calls that this page keeps are counted.',
        ),
        list,
        !lacksCalls && !choosesBlocks && commandLine(callsCommand(app)),
    ];
}
