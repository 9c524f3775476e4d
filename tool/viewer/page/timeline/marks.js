// Draws a lane's allocations, each in the row under the call that made it. Of those that crowd one spot, the largest
// lit one is drawn.
/** @import {Capture} from '../capture/capture.js' */
/** @import {Lane} from './lanes.js' */
/** @import {Scene} from './timeline.js' */
/** @import {Surface} from './surface.js' */
import {clamp, firstAbove, firstAtLeast} from '../sorted.js';
import {ROW_HEIGHT} from './lanes.js';

/** In CSS pixels. A spot is up to twice as wide as this. */
const LEAST_SPOT_WIDTH = 7;
const LEAST_REACH = 6;
/** With more marks than this in view, those that can never win a spot at this zoom are weeded out once for all. */
const MOST_TO_SCAN = 20000;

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
    spots = new Int32Array(0);
    /** @type {number[]} of the last frame: sample, x and y for each, in CSS pixels */
    drawn = [];
    /** @type {WeakMap<Lane, {isLit?: Uint8Array, bySpotTime: Map<number, Pick<Lane, 'marks' | 'times'>>}>} */
    weeded = new WeakMap();

    /** @param {Capture} capture */
    constructor(capture) {
        this.capture = capture;
    }

    /** @param {number} sample @param {number} rival or -1 @param {Uint8Array | undefined} isLit */
    beats(sample, rival, isLit) {
        const {sizes} = this.capture.samples;
        return (
            rival < 0 || (isLit && isLit[sample] !== isLit[rival] ? isLit[sample] > 0 : sizes[sample] > sizes[rival])
        );
    }

    /**
     * The best mark of each spot, over the whole of a lane.
     * @param {Lane} lane @param {number} spotTime @param {Uint8Array | undefined} isLit
     */
    weed(lane, spotTime, isLit) {
        let known = this.weeded.get(lane);
        if (!known || known.isLit !== isLit) this.weeded.set(lane, (known = {isLit, bySpotTime: new Map()}));
        let left = known.bySpotTime.get(spotTime);
        if (left) return left;
        const {sampleDepths, samples} = this.capture;
        const winners = new Uint32Array(lane.marks.length);
        const spotEnds = new Float64Array(lane.rows);
        const places = new Uint32Array(lane.rows);
        let count = 0;
        for (let i = 0; i < lane.marks.length; i++) {
            const sample = lane.marks[i];
            const row = sampleDepths[sample];
            if (lane.times[i] >= spotEnds[row]) {
                spotEnds[row] = (Math.floor(lane.times[i] / spotTime) + 1) * spotTime;
                winners[(places[row] = count++)] = sample;
            } else if (this.beats(sample, winners[places[row]], isLit)) {
                winners[places[row]] = sample;
            }
        }
        const marks = winners.slice(0, count).sort();
        known.bySpotTime.set(
            spotTime,
            (left = {marks, times: new Float64Array(marks).map(mark => samples.times[mark])}),
        );
        return left;
    }

    /**
     * Fills the spots, row by row. They lie at fixed times and last a power of two, so that the same marks are drawn
     * as the view moves.
     * @param {Scene} scene @param {Lane} lane @param {Band} band
     */
    choose({scale, isLit}, lane, {firstRow, rowCount, gathers}) {
        const {sampleDepths} = this.capture;
        const spotTime = 2 ** Math.ceil(Math.log2(LEAST_SPOT_WIDTH * scale.perPixel));
        const start = (Math.floor(scale.from / spotTime) - 1) * spotTime;
        const end = scale.to + spotTime;
        const perRow = Math.floor((end - start) / spotTime) + 1;
        if (this.spots.length < perRow * rowCount) this.spots = new Int32Array(perRow * rowCount);
        const spots = this.spots.subarray(0, perRow * rowCount).fill(-1);
        const isCrowded = firstAbove(lane.times, end) - firstAtLeast(lane.times, start) > MOST_TO_SCAN;
        const {marks, times} = isCrowded ? this.weed(lane, spotTime, isLit) : lane;
        for (let i = firstAtLeast(times, start), last = firstAbove(times, end); i < last; i++) {
            const sample = marks[i];
            const row = Math.min(sampleDepths[sample] - firstRow, gathers ? rowCount - 1 : rowCount);
            const spot = row * perRow + (((times[i] - start) / spotTime) | 0);
            if (row >= 0 && row < rowCount && this.beats(sample, spots[spot], isLit)) spots[spot] = sample;
        }
        return {spots, perRow};
    }

    /** @param {Surface} surface @param {Scene} scene @param {Lane} lane @param {Band} band */
    draw(surface, scene, lane, band) {
        const {scale, palette, isLit, series} = scene;
        const {times, sizes} = this.capture.samples;
        const {spots, perRow} = this.choose(scene, lane, band);
        for (const drawsLit of isLit ? [0, 1] : [1]) {
            const colours = drawsLit ? palette.series : palette.dimSeries;
            for (let spot = 0; spot < spots.length; spot++) {
                const sample = spots[spot];
                if (sample < 0 || (isLit && isLit[sample] !== drawsLit)) continue;
                const x = scale.xOf(times[sample]);
                const y = band.top + (Math.floor(spot / perRow) + 0.5) * ROW_HEIGHT - 1;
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
            if (distance - radius <= least && distance <= Math.max(LEAST_REACH, radius)) {
                least = distance - radius;
                nearest = this.drawn[i];
            }
        }
        return nearest;
    }
}
