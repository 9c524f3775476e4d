// Formats numbers and names in the same way as the command.
/** @import {Place} from './capture/payload.js' */
/** @import {Interval} from './figures/estimate.js' */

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

/**
 * Shortens a name by removing its parameters, and then its middle, since a library's names tend to start alike.
 * @param {string} name @param {number} room in letters
 */
export function shortened(name, room) {
    const letters = name.length <= room ? [] : [...name.replace(/(?<=\w)\(.*/, '')];
    const head = Math.floor(room / 3);
    return letters.length > room
        ? `${letters.slice(0, head).join('')}…${letters.slice(head + 1 - room).join('')}`
        : letters.join('') || name;
}

/** @param {string} path */
export function shortPath(path) {
    return path.slice(path.lastIndexOf('/') + 1);
}

/** @param {Place} place */
export function formatPlace({file, line, callers}) {
    if (callers)
        return `< ${callers.slice(0, 2).join(', ')}${callers.length > 2 ? ` and ${callers.length - 2} more` : ''}`;
    return line ? `${shortPath(file)}:${line}` : '';
}

/**
 * A command line that asks about a range of a capture, to the nanosecond.
 * @param {string} command @param {string} captureName @param {{from: number, to: number}} range
 * @param {number} duration of the capture
 */
export function commandFor(command, captureName, {from, to}, duration) {
    const path = captureName.replace(/^-/, './-');
    const exactly = (/** @type {number} */ time) =>
        time % 1e6 === 0 ? `${time / 1e6}ms` : time % 1e3 === 0 ? `${time / 1e3}us` : `${time}ns`;
    return (
        `spall-alloc ${command} ${/^[\w./+-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`}` +
        (from > 0 ? ` --from ${exactly(Math.floor(from))}` : '') +
        (to < duration ? ` --to ${exactly(Math.ceil(to))}` : '')
    );
}
