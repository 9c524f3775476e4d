// The figures of the selected range, or of all the page: those of `report`.
/** @import {App} from '../app.js' */
/** @import {Grouping, Row} from '../figures/groups.js' */
import {reportCommand} from '../commands.js';
import {button, choice, element} from '../dom.js';
import {GROUPINGS, tallyBy} from '../figures/groups.js';
import {SCAN_METRICS} from '../figures/heap.js';
import {formatChain, formatDuration, formatRange, formatShare, formatTime} from '../format.js';
import {SHAPES, groupingFor} from '../state.js';
import {callersOf} from './backtraces.js';
import {flameGraph} from './flame_graph.js';
import {METRIC_LABELS, metricTile} from './metrics.js';
import {commandLine, groupContent, remark} from './parts.js';
import {Table} from './table.js';

const LISTED_CHAINS = 3;
const table = new Table(1);

/**
 * How the leak scan reached some samples, by the most bytes.
 * @param {App} app @param {Uint32Array} chosen
 */
function chainsOf({capture}, chosen) {
    const sums = [...tallyBy(capture, chosen, sample => capture.samples.chains[sample])].map(([id, {bytes}]) => [
        id,
        bytes.estimate,
    ]);
    const total = sums.reduce((sum, [, bytes]) => sum + bytes, 0);
    const lines = sums
        .sort((a, b) => b[1] - a[1])
        .slice(0, LISTED_CHAINS)
        .map(([id, bytes]) =>
            element(
                'li',
                {},
                `${formatShare(bytes, total)} `,
                element('code', {}, formatChain(capture.facts.chains[id - 1].text)),
            ),
        );
    return element('ol', {class: 'backtrace chains'}, ...lines);
}

/**
 * The content of an expanded row.
 * @param {App} app @param {Uint32Array} chosen its samples
 */
function highlightedRow(app, chosen) {
    const {samples, facts} = app.capture;
    const largest = chosen.reduce((best, sample) => (samples.sizes[sample] > samples.sizes[best] ? sample : best));
    const [from, to] = [chosen[0], chosen[chosen.length - 1]].map(sample =>
        Math.max(facts.from, samples.times[sample]),
    );
    return element(
        'div',
        {},
        SCAN_METRICS.includes(app.state.metric) && chainsOf(app, chosen),
        callersOf(app, chosen),
        element(
            'div',
            {class: 'actions'},
            button(
                {title: 'Keep only these blocks, in every chart and table'},
                () => app.drillDown({}),
                'Filter to these',
            ),
            button({}, () => app.drillDown({shape: 'callers'}), 'Graph the callers'),
            button({}, () => app.reveal({what: 'mark', index: largest}), 'Inspect the largest'),
            to > from && button({}, () => app.zoomTo({from, to}), 'Zoom to these'),
        ),
    );
}

/** @param {App} app */
function groupTable(app) {
    const {by, highlight} = app.state;
    const isHighlighted = (/** @type {Row} */ row) => highlight?.by === by && highlight.id === row.id;
    const content = groupContent(app, by, app.selection(), row => {
        app.set({highlight: isHighlighted(row) ? null : {by, id: row.id}});
    });
    const highlighted = app.highlighted();
    return table.show({
        ...content,
        describe: row => ({
            ...content.describe(row),
            isPressed: isHighlighted(row),
            more: highlighted && isHighlighted(row) && highlightedRow(app, highlighted.samples),
        }),
    });
}

/** @param {App} app */
function heading(app) {
    const {range} = app.state;
    const {facts, isWindow} = app.capture;
    if (range)
        return [
            element('h2', {}, formatRange(range)),
            element('small', {}, formatDuration(range.to - range.from)),
            button({class: 'link'}, () => app.zoomTo(range), 'Zoom'),
            button({class: 'link'}, () => app.set({range: null}), 'Clear'),
        ];
    const part = `${isWindow ? 'The window' : 'What the ring kept'}, ${formatRange(facts)}`;
    return [
        element('h2', {}, isWindow || facts.from > 0 ? part : 'The whole recording'),
        element('small', {}, 'Drag across a chart to select a range'),
    ];
}

/** @param {App} app */
function describeMetric(app) {
    const {range, metric} = app.state;
    const {facts, isWindow} = app.capture;
    const when = metric === 'peak' ? `, at ${formatTime(app.heap().peakWithin(app.range).time)}` : '';
    const meaning = METRIC_LABELS[metric].meaning.replace(
        'the range',
        range ? '$&' : isWindow ? 'the window' : 'the recording',
    );
    const isInDoubt =
        facts.mayLackFrees && (metric === 'survived' || metric === 'live') && app.selection().samples.length > 0;
    return remark(
        `${meaning.replace(/,|$/, `${when}$&`)}.`,
        isInDoubt && ' The capture is incomplete, so these need not be leaks.',
    );
}

/** @param {App} app */
export function allocationsTab(app) {
    const {metric, by, shape} = app.state;
    const tiles = [...app.totals()].map(([each, total]) =>
        metricTile(
            app,
            each,
            total,
            () => app.set({metric: each, ...(groupingFor(each, by) !== by && {by: 'site', highlight: null})}),
            each === metric,
        ),
    );
    const groupings = GROUPINGS.filter(each => each !== 'holder' || app.capture.facts.hasLeakScan);
    const groupBy = (/** @type {Grouping} */ chosen) =>
        chosen === by || app.drillDown({by: chosen, metric: groupingFor(metric, chosen) === chosen ? metric : 'held'});
    const command = reportCommand(app);
    const isEmpty = app.selection().samples.length === 0;
    return [
        element('div', {class: 'heading'}, ...heading(app)),
        element('div', {class: 'tiles'}, ...tiles),
        describeMetric(app),
        element(
            'div',
            {class: 'actions'},
            choice('Shape', SHAPES, shape, chosen => chosen === shape || app.drillDown({shape: chosen}), {
                flames: 'flame graph',
            }),
            shape === 'table' && choice('Group by', groupings, by, groupBy),
        ),
        isEmpty
            ? remark(
                  app.isSampled
                      ? 'No such block was sampled.'
                      : app.capture.facts.isComplete
                        ? 'There is no such block.'
                        : 'No such block was recorded.',
              )
            : shape === 'table'
              ? groupTable(app)
              : flameGraph(app, shape),
        command && commandLine(command),
    ];
}
