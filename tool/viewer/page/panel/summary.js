// What the page opens on: the totals, and links to the slow calls, the top sites, the peak and the leaks.
/** @import {App} from '../app.js' */
/** @import {Metric} from '../figures/heap.js' */
import {element} from '../dom.js';
import {totalOf} from '../figures/groups.js';
import {findSlowCalls} from '../figures/slow_calls.js';
import {counted, formatRatio, formatTime} from '../format.js';
import {METRIC_LABELS, metricTile} from './metrics.js';
import {groupContent, placeCells, remark, shortTable} from './parts.js';

const LISTED = 4;

/** @param {App} app */
function slowCalls(app) {
    const {capture} = app;
    const {spans} = capture;
    const rows = findSlowCalls(capture, app.longestChosen(), LISTED);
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
                        element('small', {}, capture.timeSpentBy(span)),
                    ],
                },
                {title: 'took', key: () => 0, cells: ({span}) => [capture.formatDurationOf(span)]},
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
        !app.state.range && !app.state.filters.length && `${counts.filter(Boolean).join(', ')}. `,
        app.isSampled
            ? `Estimates (~) from ${counted(app.heap().events.length / 2, 'sample')}, with 95% intervals.`
            : facts.exactness,
    );
}

/** @param {App} app */
export function summaryTab(app) {
    const {capture} = app;
    const {range} = app.state;
    // Where frees may be missing, what is left at the end is no sign of a leak.
    const left = capture.facts.mayLackFrees && !app.isPart && !app.isRunning ? 'live' : 'survived';
    const parts = /** @type {Metric[]} */ (
        capture.facts.hasLeakScan ? ['lost', 'held', 'allocated', 'peak'] : ['allocated', 'peak', left]
    ).map(metric => ({
        metric,
        title: METRIC_LABELS[metric].title(app),
        selection: app.heap().select(metric, app.range),
    }));
    const tiles = parts.map(({metric, selection}) =>
        metricTile(app, metric, totalOf(capture, selection), () => app.goToMetric(metric, null, range)),
    );
    const byOf = (/** @type {Metric} */ metric) => (metric === 'held' ? 'holder' : 'site');
    const lists = parts.map(
        ({metric, title, selection}) =>
            selection.samples.length > 0 &&
            shortTable(
                metric === 'allocated'
                    ? 'Top sites'
                    : metric === 'peak'
                      ? `${title} (${formatTime(app.heap().peakWithin(app.range).time)})`
                      : metric === 'held'
                        ? 'Holders'
                        : title,
                groupContent(app, byOf(metric), selection, ({id}) =>
                    app.goToMetric(metric, {by: byOf(metric), id}, range),
                ),
                metric === 'allocated' ? LISTED + 1 : LISTED - 1,
            ),
    );
    return [element('div', {class: 'tiles'}, ...tiles), describeRecording(app), slowCalls(app), ...lists];
}
