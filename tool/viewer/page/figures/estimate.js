// Sums of samples, and their 95% intervals. This mirrors tool/report/estimate.c, and the browser tests compare the two.

/**
 * @typedef {{isSampled: boolean, meanBytes: number, callWeight: number}} Coarseness
 * @typedef {{value: number, low: number, high: number}} Interval
 * @typedef {{bytes: Interval, count: Interval, samples: number}} Estimate
 */

export const Z_95 = 1.959964;
const SMALL_BLOCK = 16;
const UNSEEN_SIZE_MARGIN = 2;
const SAMPLES_TO_SHOW_ONE_SIZE = 6;

class Sum {
    estimate = 0;
    variance = 0;
    certain = 0;
    largestStep = 0;

    /** @param {number} amount @param {number} weight */
    add(amount, weight) {
        const step = amount * weight;
        this.estimate += step;
        this.certain += amount;
        if (weight > 1) {
            this.variance += step * (step - amount);
            this.largestStep = Math.max(this.largestStep, step);
        }
    }

    /** @param {Sum} part */
    merge(part) {
        this.estimate += part.estimate;
        this.variance += part.variance;
        this.certain += part.certain;
        this.largestStep = Math.max(this.largestStep, part.largestStep);
    }

    /**
     * @param {number} unseenStep @param {number} zLow
     * @returns {Interval}
     */
    interval(unseenStep, zLow) {
        const step = Math.max(this.largestStep, unseenStep);
        const low = gammaQuantile(this.estimate, this.variance, -zLow);
        const high = gammaQuantile(this.estimate + step, this.variance + step * step, Z_95);
        return {value: this.estimate, low: Math.min(this.estimate, Math.max(low, this.certain)), high};
    }
}

/** @param {number} mean @param {number} variance @param {number} z */
function gammaQuantile(mean, variance, z) {
    if (mean <= 0 || variance <= 0 || mean === Infinity) return mean;
    const spread = variance / (9 * mean * mean);
    const root = 1 - spread + z * Math.sqrt(spread);
    return root > 0 ? mean * root * root * root : 0;
}

export class Tally {
    samples = 0;
    bytes = new Sum();
    count = new Sum();

    /** @param {number} size @param {number} weight */
    add(size, weight) {
        this.samples++;
        this.bytes.add(size, weight);
        this.count.add(1, weight);
    }

    /** @param {Tally} part */
    merge(part) {
        this.samples += part.samples;
        this.bytes.merge(part.bytes);
        this.count.merge(part.count);
    }

    sizesVary() {
        const plainMean = this.bytes.certain / this.count.certain;
        return Math.abs(this.bytes.estimate / this.count.estimate - plainMean) > 1e-6 * plainMean;
    }

    /** @param {Coarseness} coarseness @param {boolean} isMixed @param {number} zLow @param {boolean} isOneSizeClass */
    countInterval({meanBytes, callWeight}, isMixed, zLow, isOneSizeClass) {
        const hasOneSize = isOneSizeClass
            ? this.samples > 0
            : this.samples >= SAMPLES_TO_SHOW_ONE_SIZE && !this.sizesVary();
        const unseenSize = hasOneSize && !isMixed ? this.bytes.estimate / this.count.estimate : SMALL_BLOCK;
        return this.count.interval(Math.max(callWeight, meanBytes / (unseenSize + 1)), zLow);
    }

    /**
     * @param {Coarseness} coarseness
     * @param {boolean} isMixed the sizes vary, so there may be small blocks even if none was sampled
     * @returns {Estimate}
     */
    estimate(coarseness, isMixed, zLow = Z_95, isOneSizeClass = false) {
        const {meanBytes, callWeight} = coarseness;
        let bytesStep = meanBytes;
        if (callWeight === Infinity || (callWeight > 0 && !this.samples)) bytesStep = Infinity;
        else if (callWeight > 0)
            bytesStep = Math.max(bytesStep, this.bytes.largestStep * (1 + UNSEEN_SIZE_MARGIN / this.samples));
        return {
            bytes: this.bytes.interval(bytesStep, zLow),
            count: this.countInterval(coarseness, isMixed, zLow, isOneSizeClass),
            samples: this.samples,
        };
    }
}

/**
 * Uses the continued fraction, which is accurate to double precision for x above 1.3.
 * @param {number} x
 */
function erfc(x) {
    let fraction = x;
    for (let term = 200; term > 0; term--) fraction = x + term / 2 / fraction;
    return Math.exp(-x * x) / Math.sqrt(Math.PI) / fraction;
}

/**
 * The z-score at which `count` intervals all hold together with 95% confidence (the Bonferroni correction).
 * @param {number} count
 */
export function zForMany(count) {
    let low = Z_95;
    for (let high = 10; high - low > 1e-3; ) {
        const middle = (low + high) / 2;
        if (erfc(middle / Math.SQRT2) * count > 0.05) low = middle;
        else high = middle;
    }
    return low;
}
