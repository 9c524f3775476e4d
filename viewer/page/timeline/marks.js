// Draws a lane's allocations, each in the row under the call that made it. Of those that crowd one spot, the largest
// lit one is drawn.
/** @import {Capture} from '../capture/capture.js' */
/** @import {Lane} from './lanes.js' */
/** @import {Scene} from './timeline.js' */
/** @import {Surface} from './surface.js' */
import {clamp, firstAbove, firstAtLeast} from '../sorted.js';
import {ROW_HEIGHT} from './lanes.js';

/** In CSS pixels. */
const SPOT_WIDTH = 7;
const LEAST_REACH = 6;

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

    /** @param {Capture} capture */
    constructor(capture) {
        this.capture = capture;
    }

    /**
     * Fills the spots, row by row. They lie at fixed times, so that the same marks are drawn as the view pans.
     * @param {Scene} scene @param {Lane} lane @param {Band} band
     */
    choose({scale, isLit}, {marks, times}, {firstRow, rowCount, gathers}) {
        const {
            sampleDepths,
            samples: {sizes},
        } = this.capture;
        const spotTime = SPOT_WIDTH * scale.perPixel;
        const start = (Math.floor(scale.from / spotTime) - 1) * spotTime;
        const perRow = Math.ceil(scale.width / SPOT_WIDTH) + 4;
        if (this.spots.length < perRow * rowCount) this.spots = new Int32Array(perRow * rowCount);
        const spots = this.spots.subarray(0, perRow * rowCount).fill(-1);
        for (let i = firstAtLeast(times, start), end = firstAbove(times, scale.to + spotTime); i < end; i++) {
            const sample = marks[i];
            const row = Math.min(sampleDepths[sample] - firstRow, gathers ? rowCount - 1 : rowCount);
            if (row < 0 || row >= rowCount) continue;
            const spot = row * perRow + (((times[i] - start) / spotTime) | 0);
            const rival = spots[spot];
            if (rival < 0 || (isLit && isLit[sample] !== isLit[rival] ? isLit[sample] : sizes[sample] > sizes[rival]))
                spots[spot] = sample;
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
     * The drawn mark that is nearest to a point, if any is near enough; or -1.
     * @param {number} x @param {number} y
     */
    at(x, y) {
        let nearest = -1;
        for (let i = 0, least = Infinity; i < this.drawn.length; i += 3) {
            const distance = Math.hypot(x - this.drawn[i + 1], y - this.drawn[i + 2]);
            if (
                distance <= least &&
                distance <= Math.max(LEAST_REACH, radiusOf(this.capture.samples.sizes[this.drawn[i]]))
            ) {
                least = distance;
                nearest = this.drawn[i];
            }
        }
        return nearest;
    }
}
