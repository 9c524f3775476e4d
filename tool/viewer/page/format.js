// Formats numbers and names in the same way as the command.
/** @import {Place} from './capture/payload.js' */
/** @import {Interval} from './figures/estimate.js' */
import {fitName} from './names.js';

const TIME_UNITS = ['ns', 'µs', 'ms', 's'];
const GROUPED = new Intl.NumberFormat('en-US', {maximumFractionDigits: 0});

/** @param {number} value @param {number} step @param {string[]} units */
function scaled(value, step, units) {
    let unit = 0;
    for (; value >= 999.5 && unit + 1 < units.length; unit++) value /= step;
    return `${value.toFixed(unit === 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2)} ${units[unit]}`;
}

/** @param {number} bytes */
export function formatBytes(bytes) {
    return scaled(Math.max(0, bytes), 1024, bytes >= 1023.5 ? ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'] : ['B']);
}

/** @param {number} nanoseconds */
export function formatDuration(nanoseconds) {
    return scaled(nanoseconds, 1000, TIME_UNITS);
}

/** @param {number} count */
export function formatCount(count) {
    return GROUPED.format(count);
}

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
    return `${formatCount(count)} ${noun}${count === 1 ? '' : noun.endsWith('s') ? 'es' : 's'}`;
}

/**
 * Formats a time with enough digits to distinguish it from one that is `precision` later.
 * @param {number} time @param {number} precision @param {number} largest the time that chooses the unit
 */
export function formatTime(time, precision = time / 1000, largest = time) {
    const unit = Math.min(TIME_UNITS.length - 1, Math.floor(Math.log10(Math.max(1, largest)) / 3));
    const decimals = Math.max(0, 3 * unit - Math.floor(Math.log10(Math.max(1, precision))));
    return `${(time / 1000 ** unit).toFixed(decimals)} ${TIME_UNITS[unit]}`;
}

/** @param {{from: number, to: number}} range */
export function formatRange({from, to}) {
    return [from, to].map(time => formatTime(time, (to - from) / 100, to)).join(' to ');
}

/** @param {number} ratio */
export function formatRatio(ratio) {
    return `${ratio >= 10 ? formatCount(ratio) : ratio.toPrecision(2)}×`;
}

/** @param {number} part @param {number} whole */
export function formatShare(part, whole) {
    const percent = whole > 0 ? (100 * part) / whole : 0;
    return percent > 0 && percent < 0.5 ? '<1%' : `${percent.toFixed(0)}%`;
}

/** @param {Interval} interval */
function isExact({low, high}) {
    return low === high;
}

/** @param {Interval} bytes */
export function estimatedBytes(bytes) {
    return (isExact(bytes) ? '' : '~') + formatBytes(bytes.value);
}

/** @param {Interval} count */
export function estimatedCount(count) {
    const {value} = count;
    return isExact(count) ? formatCount(value) : `~${formatCount(value < 1000 ? value : +value.toPrecision(3))}`;
}

/** @param {Interval} count */
export function estimatedBlocks(count) {
    return `${estimatedCount(count)} block${Math.round(count.value) === 1 ? '' : 's'}`;
}

/** @param {Interval} interval @param {(value: number) => string} format */
export function formatInterval(interval, format) {
    return isExact(interval)
        ? ''
        : `${format(interval.low)} to ${interval.high === Infinity ? '?' : format(interval.high)}`;
}

/** @param {string} chain of a leak scan, such as "cache -> Entry -> char[]" */
export function formatChain(chain) {
    return chain
        .split(' -> ')
        .map(name => fitName(name, 48, 96))
        .join(' -> ');
}

/** @param {string} path */
export function shortPath(path) {
    return path.slice(path.lastIndexOf('/') + 1);
}

/** @param {Place} place */
export function formatPlace({file, line, callers, note = ''}) {
    if (callers?.length)
        return `<\u00a0${callers
            .slice(0, 2)
            .map(name => fitName(name, 40))
            .join(', ')}${callers.length > 2 ? ` and ${callers.length - 2} more` : ''}`;
    return line ? `${shortPath(file)}:${line}` : note;
}
