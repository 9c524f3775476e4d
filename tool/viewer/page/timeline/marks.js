// Draws a lane's allocations as marks, each in the row under the call that made it. Each row is divided into bins of
// time, and a bin shows only its largest sample. Highlighted samples take priority.
/** @import {Capture} from '../capture/capture.js' */
/** @import {Lane} from './lanes.js' */
/** @import {Scene} from './timeline.js' */
/** @import {Surface} from './surface.js' */
import {clamp, firstAbove, firstAtLeast} from '../sorted.js';
import {ROW_HEIGHT} from './lanes.js';

/** In CSS pixels. A bin is up to twice as wide as this. */
const MIN_BIN_WIDTH = 7;
const MIN_REACH = 6;
/** With more marks than this in view, each bin's best mark is found once for the zoom level, and cached. */
const MAX_TO_SCAN = 20000;

/**
 * From 3 CSS pixels for 16 bytes to 8 for 512 KiB.
 * @param {number} size
 */
export function radiusOf(size) {
    return clamp(3 + (Math.log2(size) - 4) / 3, 3, 8);
}

/**
 * Some of a lane's rows, with `top` on the canvas. If it `gathers`, its last row also takes all the deeper marks.
 * @typedef {{firstRow: number, rowCount: number, top: number, gathers: boolean}} Band
 */

export class Marks {
    bins = new Int32Array(0);
    /** @type {number[]} of the last frame: sample, x and y for each, in CSS pixels */
    drawn = [];
    /** @type {WeakMap<Lane, {isHighlighted?: Uint8Array, byBinTime: Map<number, Pick<Lane, 'marks' | 'times'>>}>} */
    decimated = new WeakMap();

    /** @param {Capture} capture */
    constructor(capture) {
        this.capture = capture;
    }

    /** @param {number} sample @param {number} other or -1 @param {Uint8Array | undefined} isHighlighted */
    beats(sample, other, isHighlighted) {
        const {sizes} = this.capture.samples;
        return (
            other < 0 ||
            (isHighlighted && isHighlighted[sample] !== isHighlighted[other]
                ? isHighlighted[sample] > 0
                : sizes[sample] > sizes[other])
        );
    }

    /**
     * The best mark of each bin, over the whole of a lane.
     * @param {Lane} lane @param {number} binTime @param {Uint8Array | undefined} isHighlighted
     */
    decimate(lane, binTime, isHighlighted) {
        let known = this.decimated.get(lane);
        if (!known || known.isHighlighted !== isHighlighted)
            this.decimated.set(lane, (known = {isHighlighted, byBinTime: new Map()}));
        let left = known.byBinTime.get(binTime);
        if (left) return left;
        const {sampleDepths, samples} = this.capture;
        const winners = new Uint32Array(lane.marks.length);
        const binEnds = new Float64Array(lane.rows);
        const places = new Uint32Array(lane.rows);
        let count = 0;
        for (let i = 0; i < lane.marks.length; i++) {
            const sample = lane.marks[i];
            const row = sampleDepths[sample];
            if (lane.times[i] >= binEnds[row]) {
                binEnds[row] = (Math.floor(lane.times[i] / binTime) + 1) * binTime;
                winners[(places[row] = count++)] = sample;
            } else if (this.beats(sample, winners[places[row]], isHighlighted)) {
                winners[places[row]] = sample;
            }
        }
        const marks = winners.slice(0, count).sort();
        known.byBinTime.set(binTime, (left = {marks, times: new Float64Array(marks).map(mark => samples.times[mark])}));
        return left;
    }

    /**
     * Fills the bins, row by row. Bins lie at fixed times and their length is a power of two, so that the same marks
     * are drawn as the view moves.
     * @param {Scene} scene @param {Lane} lane @param {Band} band
     */
    choose({scale, isHighlighted}, lane, {firstRow, rowCount, gathers}) {
        const {sampleDepths} = this.capture;
        const binTime = 2 ** Math.ceil(Math.log2(MIN_BIN_WIDTH * scale.perPixel));
        const start = (Math.floor(scale.from / binTime) - 1) * binTime;
        const end = scale.to + binTime;
        const perRow = Math.floor((end - start) / binTime) + 1;
        if (this.bins.length < perRow * rowCount) this.bins = new Int32Array(perRow * rowCount);
        const bins = this.bins.subarray(0, perRow * rowCount).fill(-1);
        const isCrowded = firstAbove(lane.times, end) - firstAtLeast(lane.times, start) > MAX_TO_SCAN;
        const {marks, times} = isCrowded ? this.decimate(lane, binTime, isHighlighted) : lane;
        for (let i = firstAtLeast(times, start), last = firstAbove(times, end); i < last; i++) {
            const sample = marks[i];
            const row = Math.min(sampleDepths[sample] - firstRow, gathers ? rowCount - 1 : rowCount);
            const bin = row * perRow + (((times[i] - start) / binTime) | 0);
            if (row >= 0 && row < rowCount && this.beats(sample, bins[bin], isHighlighted)) bins[bin] = sample;
        }
        return {bins, perRow};
    }

    /** @param {Surface} surface @param {Scene} scene @param {Lane} lane @param {Band} band */
    draw(surface, scene, lane, band) {
        const {scale, palette, isHighlighted, series} = scene;
        const {times, sizes} = this.capture.samples;
        const {bins, perRow} = this.choose(scene, lane, band);
        for (const drawsHighlighted of isHighlighted ? [0, 1] : [1]) {
            const colours = drawsHighlighted ? palette.series : palette.dimSeries;
            for (let bin = 0; bin < bins.length; bin++) {
                const sample = bins[bin];
                if (sample < 0 || (isHighlighted && isHighlighted[sample] !== drawsHighlighted)) continue;
                const x = scale.xOf(times[sample]);
                const y = band.top + (Math.floor(bin / perRow) + 0.5) * ROW_HEIGHT - 1;
                surface.diamond(
                    surface.device(x),
                    surface.device(y),
                    surface.device(radiusOf(sizes[sample])),
                    colours[series.ofSample[sample]],
                    palette.background,
                );
                this.drawn.push(sample, x, y);
            }
        }
    }

    /**
     * The drawn mark whose edge is nearest to a point, if any is near enough; or -1.
     * @param {number} x @param {number} y
     */
    at(x, y) {
        let nearest = -1;
        for (let i = 0, least = Infinity; i < this.drawn.length; i += 3) {
            const radius = radiusOf(this.capture.samples.sizes[this.drawn[i]]);
            const distance = Math.hypot(x - this.drawn[i + 1], y - this.drawn[i + 2]);
            if (distance - radius <= least && distance <= Math.max(MIN_REACH, radius)) {
                least = distance - radius;
                nearest = this.drawn[i];
            }
        }
        return nearest;
    }
}
