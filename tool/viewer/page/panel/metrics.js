// The totals of a range, as buttons.
/** @import {App} from '../app.js' */
/** @import {Estimate} from '../figures/estimate.js' */
/** @import {Metric} from '../figures/heap.js' */
import {button, element} from '../dom.js';
import {estimatedBlocks, estimatedBytes, formatBytes, formatCount, formatDuration, formatInterval} from '../format.js';

/** @type {Record<Metric, {title: (app: App) => string, meaning: string}>} */
export const METRIC_LABELS = {
    allocated: {title: () => 'Allocated', meaning: 'Allocated in the range'},
    survived: {
        title: app =>
            app.isPart
                ? 'Survived it'
                : app.isRunning
                  ? 'Not freed'
                  : app.capture.facts.mayLackFrees
                    ? 'No free recorded'
                    : 'Never freed',
        meaning: 'Allocated in the range, and not freed by its end',
    },
    live: {
        title: app => (app.isPart ? 'Live at its end' : 'Live at the end'),
        meaning: 'Live at the end of the range, whenever it was allocated',
    },
    peak: {
        title: () => 'At the peak',
        meaning: 'Live when the heap was at its largest in the range, whenever it was allocated',
    },
    churn: {
        title: app => `Freed within ${formatDuration(app.capture.facts.shortLifetime).replace('.00', '')}`,
        meaning: 'Allocated in the range, and freed soon after',
    },
    lost: {
        title: app => (app.capture.facts.mayHaveLostMore ? 'Lost, at least' : 'Lost'),
        meaning: 'Allocated in the range, and out of reach of every pointer at the leak scan',
    },
    held: {title: () => 'Live at the scan', meaning: 'Allocated in the range, and live at the leak scan'},
};

/**
 * The figures in full, for a tooltip.
 * @param {Estimate} estimate
 */
export function formatInFull({bytes, count, samples}) {
    const figure = (/** @type {Estimate['bytes']} */ interval, /** @type {string} */ unit) =>
        `${formatCount(interval.value)} ${unit} ${formatInterval(interval, formatCount).replace(/.+/, '(95%: $&)')}`.trim();
    return `${figure(bytes, 'bytes')}\n${figure(count, 'blocks')}\n${formatCount(samples)} sampled`;
}

/**
 * @param {App} app @param {Metric} metric @param {Estimate} total
 * @param {() => void} act @param {boolean} [isPressed]
 */
export function metricTile(app, metric, total, act, isPressed) {
    return button(
        {
            class: 'tile',
            'aria-pressed': isPressed,
            'data-key': metric,
            title: `${METRIC_LABELS[metric].meaning}:\n${formatInFull(total)}`,
        },
        act,
        element('span', {}, METRIC_LABELS[metric].title(app)),
        element('b', {}, estimatedBytes(total.bytes)),
        element('small', {}, estimatedBlocks(total.count)),
        app.isSampled && element('small', {}, formatInterval(total.bytes, formatBytes)),
    );
}
