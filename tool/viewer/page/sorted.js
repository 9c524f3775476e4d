// Searches in sorted numbers.

/**
 * The first index in [low, high) whose value is at least `value`, or else `high`.
 * @param {ArrayLike<number>} values @param {number} value
 */
export function firstAtLeast(values, value, low = 0, high = values.length) {
    while (low < high) {
        const middle = (low + high) >>> 1;
        if (values[middle] < value) low = middle + 1;
        else high = middle;
    }
    return low;
}

/**
 * The same for a value above `value`, among whole numbers.
 * @param {ArrayLike<number>} values @param {number} value
 */
export function firstAbove(values, value, low = 0, high = values.length) {
    return firstAtLeast(values, Math.floor(value) + 1, low, high);
}

/**
 * As firstAtLeast, but quicker when the answer is near `low`.
 * @param {Float64Array} values @param {number} value @param {number} low @param {number} high
 */
export function gallop(values, value, low, high) {
    let step = 1;
    for (; low + step < high && values[low + step] < value; step *= 4) low += step;
    // A separate loop sees only one array type, so the JavaScript engine compiles it to much faster code.
    for (high = Math.min(high, low + step); low < high; ) {
        const middle = (low + high) >> 1;
        if (values[middle] < value) low = middle + 1;
        else high = middle;
    }
    return low;
}

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
    return Math.max(low, Math.min(high, value));
}

/** @param {number} count @param {(index: number) => boolean} isWanted */
export function indicesWhere(count, isWanted) {
    const indices = new Uint32Array(count);
    let found = 0;
    for (let i = 0; i < count; i++) if (isWanted(i)) indices[found++] = i;
    return indices.slice(0, found);
}
