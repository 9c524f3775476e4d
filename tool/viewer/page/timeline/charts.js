// The charts above the threads: the live heap, the highlighted blocks, the gauges, and the allocation rate.
/** @import {App} from '../app.js' */
/** @import {Child} from '../dom.js' */
/** @import {Columns} from './columns.js' */
/** @import {Scene} from './timeline.js' */
import {byId, element, swatch} from '../dom.js';
import {OTHER_SERIES} from '../figures/series.js';
import {formatBytes, formatDuration, formatTime} from '../format.js';
import {listenToGrip} from '../grips.js';
import {clamp, firstAbove} from '../sorted.js';
import {columnAt, drawColumns, growthColumns, levelColumns} from './columns.js';
import {blend} from './palette.js';
import {roundStep} from './scale.js';
import {Surface} from './surface.js';

/** In CSS pixels: room above the highest column, for its figure and for the title or the peak's label. */
const HEADROOM = 21;
const TEXT_LINE = 13;
/** The width reserved at the right for the scale's top value. */
const FIGURE_WIDTH = 80;
const RATE_COLUMN_WIDTH = 3;
const MIN_HEIGHT = 36;
/** In nanoseconds. Over a shorter time, a rate per second would make one block look like a flood. */
const MIN_RATE_TIME = 1e6;
/** The colour of each gauge. */
export const GAUGE_SERIES = [OTHER_SERIES, 0, 2, 1, 4];
/** Retained address space can dwarf the real memory, so it does not set the scale. */
const RETAINED = 4;

/** @param {Child} key @param {string} name @param {string} figure @param {Child} [note] */
function line(key, name, figure, note) {
    return element(
        'div',
        {class: 'line'},
        key,
        element('span', {}, name),
        note && element('small', {}, note),
        element('b', {}, figure),
    );
}

class Chart {
    /** @type {Columns[]} of the last frame */
    columns = [];

    /** @param {App} app @param {string} id */
    constructor(app, id) {
        this.app = app;
        const {canvas} = (this.surface = new Surface(byId(id)));
        const grip = element('div', {
            class: 'grip',
            role: 'separator',
            tabindex: 0,
            'aria-label': 'Height of the chart',
            title: 'Drag to resize the chart',
        });
        canvas.after(grip);
        listenToGrip(grip, 'y', y => {
            const most = canvas.offsetHeight + byId('threads').offsetHeight - 2 * MIN_HEIGHT;
            canvas.style.height = `${clamp(y - canvas.getBoundingClientRect().top, MIN_HEIGHT, most)}px`;
        });
    }

    /** What the tooltip calls the sum of the series. */
    get totalName() {
        return 'total';
    }

    /**
     * Clears the chart, and returns the height that its highest column has, in device pixels.
     * @param {Scene} scene
     */
    start({palette, scale}) {
        const {surface} = this;
        surface.clear(palette.background);
        surface.rule(scale, palette.grid);
        surface.fill(0, surface.device(HEADROOM), surface.width, surface.device(HEADROOM) + 1, palette.grid);
        return surface.height - surface.device(HEADROOM);
    }

    /** @param {Scene} scene @param {string} top the figure at the top of the scale */
    finish({palette, scale}, top) {
        const context = this.surface.show();
        context.font = palette.font;
        context.fillStyle = palette.faintText;
        context.fillText(top, scale.width - 6 - context.measureText(top).width, TEXT_LINE);
        return context;
    }

    /** @param {number} bytes */
    format(bytes) {
        return (this.app.isSampled && bytes >= 0.5 ? '~' : '') + formatBytes(bytes);
    }

    /**
     * The tooltip's lines.
     * @param {number} x
     * @returns {Child[]}
     */
    describe(x) {
        const {total, values} = columnAt(this.columns[0], x);
        const {names} = this.app.series();
        return [
            line(null, this.totalName, this.format(total)),
            ...Array.from(
                values,
                (value, i) => value >= 0.5 && line(swatch(i), names[i], this.format(value)),
            ).reverse(),
        ];
    }
}

export class HeapChart extends Chart {
    /** @type {{left: number, right: number} | null} where the peak's label was drawn */
    peakLabel = null;

    /** @override */
    get totalName() {
        return `live ${this.app.heap().memory.name}`;
    }

    /** @param {Scene} scene */
    draw(scene) {
        const {palette, scale} = scene;
        const [columns] = (this.columns = [levelColumns(scene.series.live, scale)]);
        drawColumns(this.surface, columns, palette.series, this.start(scene));
        const context = this.finish(scene, this.format(columns.most));
        const {range, metric, tab} = this.app.state;
        const heap = this.app.heap();
        const peak = range && metric === 'peak' && tab === 'allocations' ? heap.peakWithin(range) : heap.peak;
        const x = scale.xOf(peak.time);
        this.peakLabel = null;
        if (peak.bytes < 0.5 || x < -1 || x > scale.width + 1) return;
        const text = `${peak === heap.peak ? 'peak' : 'peak of the range'} ${this.format(peak.bytes)}`;
        const width = context.measureText(text).width;
        const left = x + 8 + width < scale.width - FIGURE_WIDTH ? x + 8 : Math.max(0, x - 8 - width);
        context.fillStyle = palette.paper;
        if (x + 5 > scale.width - FIGURE_WIDTH) context.fillRect(scale.width - FIGURE_WIDTH, 0, FIGURE_WIDTH, HEADROOM);
        context.fillStyle = palette.text;
        context.fillText(text, left, TEXT_LINE);
        context.fill(new Path2D(`M${x} ${HEADROOM - 2} l-4.5 -8 h9 z`));
        this.peakLabel = {left: Math.min(left, x - 5), right: Math.max(left + width, x + 5)};
    }

    /** @param {number} x @param {number} y */
    isOnPeak(x, y) {
        return this.peakLabel !== null && y < HEADROOM && x >= this.peakLabel.left && x <= this.peakLabel.right;
    }
}

export class HighlightChart extends Chart {
    /** @param {Scene} scene */
    draw(scene) {
        const highlighted = this.app.highlighted();
        if (!highlighted) return;
        const [columns] = (this.columns = [levelColumns(highlighted.live, scene.scale)]);
        drawColumns(this.surface, columns, scene.palette.series, this.start(scene));
        this.finish(scene, this.format(columns.most));
    }
}

export class RateChart extends Chart {
    /** In nanoseconds: what one column of the last frame covers. */
    columnTime = 1;

    /** @param {Scene} scene */
    draw(scene) {
        const {scale, series} = scene;
        this.columnTime = roundStep(RATE_COLUMN_WIDTH * scale.perPixel);
        const [columns] = (this.columns = [growthColumns(series.allocated, scale, this.columnTime / scale.perPixel)]);
        drawColumns(this.surface, columns, scene.palette.series, this.start(scene));
        this.finish(scene, this.format(columns.most));
    }

    /** @override @param {number} bytes */
    format(bytes) {
        return this.columnTime >= MIN_RATE_TIME
            ? `${super.format((bytes * 1e9) / this.columnTime)}/s`
            : `${super.format(bytes)} in ${formatDuration(this.columnTime).replace(/\.0+/, '')}`;
    }
}

export class GaugeChart extends Chart {
    /** @type {Columns[]} of the last frame: how many processes have no recent reading of each gauge */
    unknown = [];

    /** Hatches the times at which some process's RSS is unknown. @param {Scene} scene */
    drawGaps({palette}) {
        const {surface} = this;
        const {totals, left} = this.unknown[0];
        const spacing = surface.device(6);
        const {pixels, width, height, ratio} = surface;
        const top = surface.device(HEADROOM);
        for (let x = 0; x < width; x++) {
            if (!totals[Math.floor(x / ratio - left)]) continue;
            for (let y = height - 1 - (x % spacing); y > top; y -= spacing) pixels[y * width + x] = palette.crowd;
        }
    }

    /** @param {Scene} scene */
    draw(scene) {
        const gauges = this.app.gauges();
        const {surface} = this;
        const {palette} = scene;
        if (!gauges.length) return;
        this.columns = gauges.map(({sums}) => levelColumns(sums, scene.scale));
        this.unknown = gauges.map(({unknown}) => levelColumns(unknown, scene.scale));
        const most = Math.max(...this.columns.map((columns, i) => (gauges[i].id === RETAINED ? 0 : columns.most)));
        const height = this.start(scene);
        this.drawGaps(scene);
        gauges.forEach(({id}, i) => {
            const {totals, left} = this.columns[i];
            const colour = palette.series[GAUGE_SERIES[id]];
            if (id === 0)
                drawColumns(surface, {...this.columns[i], most}, [blend(colour, palette.background, 0.75)], height);
            const yOf = (/** @type {number} */ total) => surface.height - Math.round((total / most) * height);
            totals.forEach((total, x) => {
                const [y, before] = [yOf(total), yOf(totals[x - 1] || total)];
                if (total > 0 && total <= most)
                    surface.fill(
                        surface.device(left + x),
                        Math.min(y, before) - 1,
                        surface.device(left + x + 1),
                        Math.max(y, before) + surface.device(1),
                        colour,
                    );
            });
        });
        this.finish(scene, formatBytes(most));
    }

    /** @override @param {number} x */
    describe(x) {
        const isSum = this.app.capture.facts.processes.length > 1;
        return this.app.gauges().map(({name, id, times}, i) => {
            const {total, end} = columnAt(this.columns[i], x);
            const isPartial = columnAt(this.unknown[i], x).total > 0;
            const known = `${isPartial && isSum ? 'at least ' : ''}${formatBytes(total)}`;
            const time = times[firstAbove(times, end) - 1];
            return line(
                swatch(GAUGE_SERIES[id]),
                id ? `jemalloc ${name}` : name,
                total ? known : isPartial ? 'unknown' : 'no reading',
                time !== undefined && `${total && !isSum ? 'read' : 'last read'} at ${formatTime(time)}`,
            );
        });
    }
}
