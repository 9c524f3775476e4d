// Turns running sums into a chart's columns, and draws them stacked.
/** @import {RunningSums} from '../figures/running_sums.js' */
/** @import {Scale} from './scale.js' */
/** @import {Surface} from './surface.js' */
import {firstAtLeast, gallop} from '../sorted.js';

/**
 * @typedef {object} Columns
 * @property {Float64Array} values each column's series, one column after another
 * @property {Float64Array} totals
 * @property {number} seriesCount
 * @property {number} left of the first, in CSS pixels
 * @property {number} width of each
 * @property {number} start the time of the first
 * @property {number} step the time that each covers
 * @property {number} most the highest total
 */

/**
 * Columns lie at fixed times, so that they do not flicker as the view pans.
 * @param {RunningSums} sums @param {Scale} scale @param {number} width
 * @param {(before: number, after: number, values: Float64Array) => void} measure gets the counts of changes at a column's edges
 * @returns {Columns}
 */
function columnsOf({times, seriesCount}, scale, width, measure) {
    const step = scale.perPixel * width;
    const start = Math.floor(scale.from / step) * step;
    const count = Math.ceil((scale.to - start) / step);
    const values = new Float64Array(count * seriesCount);
    const totals = new Float64Array(count);
    const column = new Float64Array(seriesCount);
    let most = 0;
    for (let i = 0, before = firstAtLeast(times, start); i < count; i++) {
        const after = gallop(times, start + (i + 1) * step, before, times.length);
        measure(before, after, column);
        for (let series = 0; series < seriesCount; series++)
            totals[i] += values[i * seriesCount + series] = Math.max(0, column[series]);
        most = Math.max(most, totals[i]);
        before = after;
    }
    return {values, totals, seriesCount, left: scale.xOf(start), width, most, start, step};
}

/**
 * Each column shows its highest moment, so no peak is too brief to be seen.
 * @param {RunningSums} sums @param {Scale} scale
 */
export function levelColumns(sums, scale) {
    return columnsOf(sums, scale, 1, (before, after, values) => sums.sumsAfter(sums.peakAmong(before, after), values));
}

/**
 * Each column shows what was added in its time.
 * @param {RunningSums} sums @param {Scale} scale @param {number} width
 */
export function growthColumns(sums, scale, width) {
    const earlier = new Float64Array(sums.seriesCount);
    return columnsOf(sums, scale, width, (before, after, values) => {
        sums.sumsAfter(before, earlier);
        sums.sumsAfter(after, values).forEach((sum, i) => (values[i] = sum - earlier[i]));
    });
}

/**
 * The column under a point, and the time at which it ends.
 * @param {Columns} columns @param {number} x
 */
export function columnAt({values, totals, seriesCount, left, width, start, step}, x) {
    const i = Math.min(totals.length - 1, Math.max(0, Math.floor((x - left) / width)));
    return {
        total: totals[i],
        end: start + (i + 1) * step,
        values: values.subarray(i * seriesCount, (i + 1) * seriesCount),
    };
}

/**
 * Every non-zero value gets at least one pixel.
 * @param {Surface} surface @param {Columns} columns @param {ArrayLike<number>} colours
 * @param {number} height of the highest column, in device pixels
 */
export function drawColumns(surface, {values, totals, seriesCount, left, width, most}, colours, height) {
    for (let i = 0; i < totals.length; i++) {
        const from = surface.device(left + i * width);
        const to = surface.device(left + (i + 1) * width) - +(width > 2);
        for (let series = 0, sum = 0, bottom = surface.height; series < seriesCount; series++) {
            if (values[i * seriesCount + series] < 0.5) continue;
            sum += values[i * seriesCount + series];
            const top = surface.height - Math.max(1, Math.round((sum / most) * height));
            surface.fill(from, top, to, bottom, colours[series]);
            bottom = top;
        }
    }
}
