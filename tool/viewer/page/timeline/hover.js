// The tooltip, the outline and the vertical line that follow the pointer.
/** @import {Child} from '../dom.js' */
/** @import {Pick} from '../state.js' */
/** @import {Timeline} from './timeline.js' */
import {byId, element, fill, swatch} from '../dom.js';
import {formatBytes, formatDuration, formatPlace, formatRatio, formatTime} from '../format.js';
import {shortCode} from '../names.js';

/** In CSS pixels, from the pointer. */
const OFFSET = 14;
/** In letters. */
const NAME_ROOM = 120;

/**
 * @param {Timeline} timeline @param {Pick} pick
 * @returns {Child[]}
 */
function describePick({app: {capture}, scene}, {what, index}) {
    const {samples, spans} = capture;
    if (what === 'call') {
        const {name, kind, figures} = capture.functionOf(index);
        const duration = spans.durationOf(index);
        const ratio =
            figures &&
            figures.calls > 1 &&
            figures.median > 0 &&
            `, ${formatRatio(duration / figures.median)} its median`;
        return [
            shortCode(name, NAME_ROOM),
            element(
                'div',
                {},
                kind === 'inferred' ? 'seen for ' : '',
                element('b', {}, capture.formatDurationOf(index)),
                ratio,
            ),
            element('small', {}, capture.timeSpentBy(index)),
        ];
    }
    const site = capture.siteOf(index);
    return [
        element(
            'div',
            {},
            swatch(scene.series.ofSample[index]),
            element('b', {}, formatBytes(samples.sizes[index])),
            ' ',
            shortCode(capture.typeName(index)),
        ),
        element('div', {}, shortCode(site.name), ' ', element('small', {}, formatPlace(site))),
        element(
            'small',
            {},
            samples.freers[index] < 0
                ? capture.facts.mayLackFrees
                    ? 'no free was recorded'
                    : 'not freed'
                : `lived ${formatDuration(samples.ends[index] - samples.times[index])}`,
        ),
    ];
}

/** @param {PointerEvent} event @param {Child[]} lines */
function showTooltip({clientX, clientY}, lines) {
    const tooltip = fill(byId('tooltip'), lines);
    tooltip.hidden = lines.length === 0;
    const {offsetWidth, offsetHeight} = tooltip;
    const left =
        clientX + OFFSET + offsetWidth < innerWidth ? clientX + OFFSET : Math.max(0, clientX - OFFSET - offsetWidth);
    const top = clientY + OFFSET + offsetHeight < innerHeight ? clientY + OFFSET : clientY - OFFSET - offsetHeight;
    tooltip.style.transform = `translate(${left}px, ${top}px)`;
}

export function hideHover() {
    for (const id of ['tooltip', 'outline', 'time-line']) byId(id).hidden = true;
}

/** @param {Timeline} timeline @param {PointerEvent} event */
export function showHover(timeline, event) {
    const {scene, flames, heapChart, gaugeChart} = timeline;
    const {target, offsetX: x, offsetY: y} = event;
    const chart = timeline.charts.find(each => each.surface.canvas === target);
    hideHover();
    if (chart) {
        const {scale} = scene;
        byId('time-line').hidden = false;
        byId('time-line').style.left = `${x}px`;
        chart.surface.canvas.classList.toggle('pointing', chart === heapChart && heapChart.isOnPeak(x, y));
        showTooltip(event, [
            element('small', {}, formatTime(scale.timeAt(x), scale.perPixel, scale.to)),
            // Each of these two helps to read the other.
            ...(chart === heapChart || chart === gaugeChart ? [heapChart, gaugeChart] : [chart]).map(each =>
                element('div', {class: 'lines'}, ...each.describe(x)),
            ),
        ]);
    } else if (target === flames.surface.canvas) {
        const {pick, lane} = flames.at(scene, x, y);
        const box = pick?.what === 'call' && flames.boxOf(scene, pick);
        flames.surface.canvas.classList.toggle('pointing', !!pick || !!lane?.isFolded);
        if (box)
            Object.assign(byId('outline').style, {
                left: `${box.left}px`,
                top: `${box.top}px`,
                width: `${box.right - box.left}px`,
            });
        byId('outline').hidden = !box;
        showTooltip(event, pick ? describePick(timeline, pick) : []);
    }
}
