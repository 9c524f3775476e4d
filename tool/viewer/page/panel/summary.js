// What the page opens on: the totals, and links to the slow calls, the top sites, the peak and the leaks.
/** @import {App} from '../app.js' */
/** @import {Metric} from '../figures/heap.js' */
import {element} from '../dom.js';
import {rowsOf, totalOf} from '../figures/groups.js';
import {findSlowCalls} from '../figures/slow_calls.js';
import {counted, formatDuration, formatRatio, formatTime} from '../format.js';
import {METRIC_LABELS, metricTile} from './metrics.js';
import {groupContent, placeCells, remark, shortTable} from './parts.js';

const LISTED = 4;

/** @param {App} app */
function slowCalls(app) {
    const {capture} = app;
    const {spans} = capture;
    const rows = findSlowCalls(capture, app.longestCalls, LISTED);
    if (!rows.length) return null;
    return shortTable(
        'Slowest calls',
        {
            rows,
            columns: [
                {
                    title: 'call',
                    key: () => 0,
                    cells: ({span}) => [
                        placeCells(capture.functionOf(span))[0],
                        element('small', {}, `at ${formatTime(spans.starts[span])}`),
                    ],
                },
                {title: 'took', key: () => 0, cells: ({span}) => [formatDuration(spans.durationOf(span))]},
                {
                    title: 'of median',
                    key: () => 0,
                    cells: ({span, isUnusual}) => [
                        isUnusual &&
                            formatRatio(spans.durationOf(span) / (capture.functionOf(span).figures?.median || 1)),
                    ],
                },
            ],
            describe: ({span}) => ({key: span}),
            choose: ({span}) => app.goToCall(span),
        },
        LISTED,
    );
}

/** @param {App} app */
function describeRecording(app) {
    const {facts} = app.capture;
    const calls = facts.functions.reduce(
        (sum, {figures, kind}) => sum + (figures && kind !== 'stall' ? figures.calls : 0),
        0,
    );
    const counts = [
        calls > 0 && counted(calls, 'call'),
        counted(facts.threads.length, 'thread'),
        facts.processes.length > 1 && counted(facts.processes.length, 'process'),
    ];
    return remark(
        `${counts.filter(Boolean).join(', ')}. `,
        app.isSampled
            ? `Estimates (~) from ${counted(app.heap().events.length / 2, 'sample')}, with 95% intervals.`
            : 'Exact figures: every allocation was recorded.',
    );
}

/** @param {App} app */
export function summaryTab(app) {
    const {capture} = app;
    const parts = /** @type {Metric[]} */ (['allocated', 'peak', 'survived']).map(metric => ({
        metric,
        title: METRIC_LABELS[metric].title(app, false),
        selection: app.heap().select(metric, capture.whole),
    }));
    const tiles = parts.map(({metric, title, selection}) =>
        metricTile(app, metric, totalOf(capture, selection), title, () => app.goToMetric(metric)),
    );
    const lists = parts.map(
        ({metric, title, selection}) =>
            selection.samples.length > 0 &&
            shortTable(
                metric === 'allocated'
                    ? 'Top sites'
                    : metric === 'peak'
                      ? `${title} (${formatTime(app.heap().peak.time)})`
                      : title,
                groupContent(app, 'site', rowsOf(capture, selection, 'site'), ({id}) =>
                    app.goToMetric(metric, {by: 'site', id}),
                ),
                metric === 'allocated' ? LISTED + 1 : LISTED - 1,
            ),
    );
    return [element('div', {class: 'tiles'}, ...tiles), describeRecording(app), slowCalls(app), ...lists];
}
