// Prefix sums of changes over time, in several series. The sums at a time and the peak of a range are found without
// visiting every change, so a chart costs about the same at every zoom.

const BLOCK_BITS = 4;
const BLOCK = 1 << BLOCK_BITS;

export class RunningSums {
    /**
     * @param {Float64Array} times in order
     * @param {Float64Array} amounts
     * @param {Uint8Array} series of each change
     */
    constructor(times, amounts, series = new Uint8Array(times.length), seriesCount = 1) {
        this.times = times;
        this.amounts = amounts;
        this.series = series;
        this.seriesCount = seriesCount;
        /** The total of all the series, after each number of changes. */
        this.totals = new Float64Array(times.length + 1);
        const blockCount = Math.floor(times.length / BLOCK) + 1;
        this.checkpoints = new Float64Array(blockCount * seriesCount);
        this.blockPeaks = new Int32Array(blockCount);
        /** The total at each block's peak. Keeping them contiguous avoids a cache miss for each block. */
        this.blockHeights = new Float64Array(blockCount);
        const sums = new Float64Array(seriesCount);
        for (let count = 1; count <= times.length; count++) {
            const block = count >> BLOCK_BITS;
            sums[series[count - 1]] += amounts[count - 1];
            this.totals[count] = this.totals[count - 1] + amounts[count - 1];
            if (count % BLOCK === 0) this.checkpoints.set(sums, block * seriesCount);
            if (count % BLOCK === 0 || this.totals[count] > this.blockHeights[block]) {
                this.blockPeaks[block] = count;
                this.blockHeights[block] = this.totals[count];
            }
        }
    }

    /**
     * Fills `sums` with each series' sum after `count` changes.
     * @param {number} count @param {Float64Array} sums
     */
    sumsAfter(count, sums) {
        const block = count >> BLOCK_BITS;
        for (let i = 0; i < this.seriesCount; i++) sums[i] = this.checkpoints[block * this.seriesCount + i];
        for (let i = block * BLOCK; i < count; i++) sums[this.series[i]] += this.amounts[i];
        return sums;
    }

    /**
     * The least number of changes, from `least` to `most`, after which the total is highest.
     * @param {number} least @param {number} most
     */
    peakAmong(least, most) {
        const {totals, blockPeaks, blockHeights} = this;
        let peak = least;
        let height = totals[least];
        for (let count = least + 1; count <= most; ) {
            const isWholeBlock = count % BLOCK === 0 && count + BLOCK - 1 <= most;
            const candidate = isWholeBlock ? blockHeights[count >> BLOCK_BITS] : totals[count];
            if (candidate > height) {
                height = candidate;
                peak = isWholeBlock ? blockPeaks[count >> BLOCK_BITS] : count;
            }
            count += isWholeBlock ? BLOCK : 1;
        }
        return peak;
    }
}
