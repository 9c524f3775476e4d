// The title rows of the charts.
/** @import {App} from '../app.js' */
import {button, byId, choice, element, fill, refill, swatch} from '../dom.js';
import {choosesThreads} from '../figures/filters.js';
import {describeGroup} from '../figures/groups.js';
import {OTHER_SERIES} from '../figures/series.js';
import {shortCode} from '../names.js';
import {METRIC_LABELS} from '../panel/metrics.js';
import {COLOURINGS} from '../state.js';
import {counted, formatPlace} from '../format.js';
import {GAUGE_SERIES} from './charts.js';

/**
 * A click on it hides its chart, which leaves more room for the threads.
 * @param {string} chart @param {string} text
 */
function title(chart, text) {
    const made = button(
        {class: 'title', 'aria-expanded': !byId(chart).hidden},
        () => {
            made.ariaExpanded = String(byId(chart).hidden);
            byId(chart).hidden = !byId(chart).hidden;
        },
        text,
    );
    return made;
}

/** @param {App} app */
function heapLegend(app) {
    const {grouping, groups, names} = app.series();
    const {highlight, filters} = app.state;
    const keys = groups.map((id, series) => {
        const group = describeGroup(app.capture, grouping, id);
        const isHighlighted = highlight?.by === grouping && highlight.id === id;
        return button(
            {class: 'key', 'aria-pressed': isHighlighted, 'data-key': id, title: `${group.name} ${formatPlace(group)}`},
            () =>
                app.set(
                    isHighlighted
                        ? {highlight: null}
                        : {highlight: {by: grouping, id}, by: grouping, metric: 'allocated'},
                ),
            swatch(series),
            element('span', {}, names[series]),
        );
    });
    return [
        title('heap', `Live ${app.heap().memory.name}${filters.length ? ', filtered' : ''}`),
        choice('Colour by', COLOURINGS, grouping, colour => app.set({colour})),
        element(
            'span',
            {class: 'keys'},
            ...keys,
            names[OTHER_SERIES] && element('span', {class: 'key'}, swatch(OTHER_SERIES), names[OTHER_SERIES]),
        ),
    ];
}

/** @param {App} app */
function highlightedLegend(app) {
    const highlighted = app.highlighted();
    const {metric} = app.state;
    const noun = app.isSampled ? 'sample' : 'block';
    return highlighted
        ? [
              title('highlighted', 'Highlighted blocks'),
              shortCode(highlighted.name),
              element(
                  'small',
                  {},
                  `${counted(highlighted.samples.length, noun)}: ${METRIC_LABELS[metric].title(app).toLowerCase()}`,
              ),
              button({class: 'link', title: 'Esc'}, () => app.set({highlight: null}), 'Clear'),
          ]
        : [];
}

/** @param {App} app */
function gaugeLegend(app) {
    const isSum = app.capture.facts.processes.filter(process => process.readingCount).length > 1;
    return [
        title(
            'gauges',
            isSum && !app.state.filters.some(choosesThreads) ? 'Memory of all processes' : 'Process memory',
        ),
        ...app
            .gauges()
            .flatMap(({name, meaning, id, unknown}) => [
                id === 1 && element('small', {}, 'jemalloc:'),
                element('span', {class: 'key', title: meaning}, swatch(GAUGE_SERIES[id]), name),
                id === 0 &&
                    unknown.totals.some(Boolean) &&
                    element('span', {class: 'key'}, element('i', {class: 'swatch hatched'}), 'no recent reading'),
            ]),
    ];
}

/** @param {App} app */
export function bindLegends(app) {
    const {gauges} = app.capture;
    byId('gauge-track').hidden = gauges.length === 0;
    byId('gauges').classList.toggle('tall', gauges.length > 1);
    fill(byId('rate-legend'), [title('rate', 'Allocation rate')]);
    app.watch(
        () => [app.gauges()],
        () => refill(byId('gauge-legend'), gaugeLegend(app)),
    );
    app.watch(
        () => [app.series(), app.highlighted()],
        () => {
            refill(byId('heap-legend'), heapLegend(app));
            refill(byId('highlighted-legend'), highlightedLegend(app));
            byId('highlighted-track').hidden = !app.highlighted();
        },
    );
}
