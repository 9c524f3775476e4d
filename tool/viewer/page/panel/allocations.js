// The figures of the selected range, or of the whole recording: those of `report`.
/** @import {App} from '../app.js' */
/** @import {Row} from '../figures/groups.js' */
import {button, choice, element} from '../dom.js';
import {GROUPINGS, rowsOf, tallyBy} from '../figures/groups.js';
import {SHAPES} from '../state.js';
import {commandFor, formatDuration, formatRange, formatShare, formatTime} from '../format.js';
import {flameGraph} from './flame_graph.js';
import {METRIC_LABELS, metricTile} from './metrics.js';
import {backtraceOf, groupContent, remark} from './parts.js';
import {Table} from './table.js';

const FRAMES_IN_A_ROW = 6;
const table = new Table(1);

/**
 * The content of an expanded row: the backtrace that has most of its bytes.
 * @param {App} app @param {Row} row @param {Uint32Array} chosen its samples
 */
function highlightedRow(app, row, chosen) {
    const {samples, facts} = app.capture;
    const [stack, tally] = [...tallyBy(app.capture, chosen, sample => samples.stacks[sample])].reduce((best, each) =>
        each[1].bytes.estimate > best[1].bytes.estimate ? each : best,
    );
    const largest = chosen.reduce((best, sample) => (samples.sizes[sample] > samples.sizes[best] ? sample : best));
    const [from, to] = [chosen[0], chosen[chosen.length - 1]].map(sample =>
        Math.max(facts.from, samples.times[sample]),
    );
    return element(
        'div',
        {},
        tally.samples < chosen.length &&
            remark(`The backtrace with most of the bytes (${formatShare(tally.bytes.estimate, row.bytes.value)}):`),
        backtraceOf(app, chosen.find(sample => samples.stacks[sample] === stack) ?? largest, FRAMES_IN_A_ROW),
        element(
            'div',
            {class: 'actions'},
            button({}, () => app.reveal({what: 'mark', index: largest}), 'Inspect the largest'),
            to > from && button({}, () => app.zoomTo({from, to}), 'Zoom to these'),
        ),
    );
}

/** @param {App} app */
function groupTable(app) {
    const {by, highlight} = app.state;
    const isHighlighted = (/** @type {Row} */ row) => highlight?.by === by && highlight.id === row.id;
    const content = groupContent(app, by, rowsOf(app.capture, app.selection(), by), row => {
        app.set({highlight: isHighlighted(row) ? null : {by, id: row.id}});
    });
    const highlighted = app.highlighted();
    return table.show({
        ...content,
        describe: row => ({
            ...content.describe(row),
            isPressed: isHighlighted(row),
            more: highlighted && isHighlighted(row) && highlightedRow(app, row, highlighted.samples),
        }),
    });
}

/**
 * The command that gives the same figures.
 * @param {App} app
 */
function reportCommand({state: {metric, by}, range, capture: {facts}}) {
    const asked = metric === 'live' ? {from: 0, to: range.to} : range;
    return (
        !facts.thinning &&
        element(
            'p',
            {},
            element(
                'code',
                {class: 'command'},
                `${commandFor('report', facts.name, asked, facts.duration)} --metric ${metric === 'survived' ? 'live' : metric} --by ${by}`,
            ),
        )
    );
}

/** @param {App} app */
export function allocationsTab(app) {
    const {range, metric, by, shape} = app.state;
    const heading = range
        ? [
              element('h2', {}, formatRange(range)),
              element('small', {}, formatDuration(range.to - range.from)),
              button({class: 'link'}, () => app.zoomTo(range), 'Zoom'),
              button({class: 'link'}, () => app.set({range: null}), 'Clear'),
          ]
        : [element('h2', {}, 'The whole recording'), element('small', {}, 'Drag across a chart to select a range')];
    const tiles = [...app.totals()].map(([each, total]) =>
        metricTile(
            app,
            each,
            total,
            METRIC_LABELS[each].title(app, !!range),
            () => app.set({metric: each}),
            each === metric,
        ),
    );
    const when = metric === 'peak' ? `, at ${formatTime(app.heap().peakWithin(app.range).time)}` : '';
    const isEmpty = app.selection().samples.length === 0;
    return [
        element('div', {class: 'heading'}, ...heading),
        element('div', {class: 'tiles'}, ...tiles),
        remark(
            `${METRIC_LABELS[metric].meaning.replace('the range', range ? '$&' : 'the recording').replace(/,|$/, `${when}$&`)}.`,
        ),
        element(
            'div',
            {class: 'actions'},
            choice('Shape', SHAPES, shape, chosen => app.set({shape: chosen}), {flames: 'flame graph'}),
            shape === 'table' && choice('Group by', GROUPINGS, by, chosen => app.set({by: chosen, highlight: null})),
        ),
        isEmpty
            ? remark(app.isSampled ? 'No such block was sampled.' : 'There is no such block.')
            : shape === 'table'
              ? groupTable(app)
              : flameGraph(app),
        reportCommand(app),
    ];
}
