// The time axis.
/** @import {Range} from '../figures/heap.js' */

/** In CSS pixels. */
const TICK_SPACING = 110;

/**
 * The least of 1, 2, 5, 10, 20 and so on that is no less than a value.
 * @param {number} least
 */
export function roundStep(least) {
    const power = 10 ** Math.floor(Math.log10(Math.max(1, least)));
    return power * ([1, 2, 5].find(digit => digit * power >= least) ?? 10);
}

export class Scale {
    /** @param {Range} range @param {number} width in CSS pixels */
    constructor({from, to}, width) {
        this.from = from;
        this.to = to;
        this.width = Math.max(1, width);
        this.perPixel = (to - from) / this.width;
        this.tickStep = roundStep(this.perPixel * TICK_SPACING);
        /** @type {number[]} */
        this.ticks = [];
        for (
            let tick = Math.ceil(from / this.tickStep);
            tick * this.tickStep <= to && this.ticks.length < width;
            tick++
        )
            this.ticks.push(tick * this.tickStep);
    }

    /** @param {number} time */
    xOf(time) {
        return (time - this.from) / this.perPixel;
    }

    /** @param {number} x */
    timeAt(x) {
        return this.from + x * this.perPixel;
    }

    /**
     * The same, rounded to about the precision of one pixel.
     * @param {number} x
     */
    roundTimeAt(x) {
        const step = 10 ** Math.floor(Math.log10(Math.max(1, this.perPixel)));
        return Math.round(this.timeAt(x) / step) * step;
    }
}

/**
 * Interpolates between two views. It zooms at an even rate, about the one time that stays in place.
 * @param {Range} start @param {Range} goal @param {number} progress from 0 to 1
 */
export function viewBetween(start, goal, progress) {
    const first = start.to - start.from;
    const last = goal.to - goal.from;
    const eased = progress * progress * (3 - 2 * progress);
    const width = first * (last / first) ** eased;
    const from =
        start.from +
        (goal.from - start.from) * (Math.abs(last / first - 1) < 1e-3 ? eased : (width - first) / (last - first));
    return {from, to: from + width};
}
