// The gauges: the kernel's and jemalloc's memory counters, summed over the processes that were running.
/** @import {Facts} from './payload.js' */
import {RunningSums} from '../figures/running_sums.js';

/** In the order of enum gauge. */
const GAUGES = [
    ['RSS', 'The memory that the kernel keeps resident for the process'],
    ['allocated', 'jemalloc: the bytes in blocks that it has handed out'],
    ['active', 'jemalloc: the pages that hold such blocks'],
    ['resident', 'jemalloc: the pages that it keeps resident, with its own data and those it has yet to give back'],
    ['retained', 'jemalloc: address space that it keeps, without the memory'],
];

/**
 * @typedef {object} Gauge
 * @property {string} name
 * @property {string} meaning
 * @property {number} id
 * @property {RunningSums} sums of the processes whose value is known
 * @property {RunningSums} unknown how many processes have no recent reading
 */

/** @param {number[][]} changes a time and an amount each */
function sumsOf(changes) {
    changes.sort((a, b) => a[0] - b[0]);
    return new RunningSums(
        Float64Array.from(changes, change => change[0]),
        Float64Array.from(changes, change => change[1]),
    );
}

/**
 * Only the gauges that have readings.
 * @param {Facts} facts
 * @param {Float64Array} readings for each, a time and then each gauge's value plus one, or 0 if that is unknown
 * @param {Float64Array} gaps for each, a gauge and the two times between which it is unknown
 * @returns {Gauge[]}
 */
export function readGauges(facts, readings, gaps) {
    return GAUGES.map(([name, meaning], id) => {
        const changes = [];
        const unknown = [];
        let at = 0;
        let gapAt = 0;
        for (const process of facts.processes) {
            const levels = [];
            for (let i = 0; i < process.readingCount; i++, at += GAUGES.length + 1)
                if (readings[at + 1 + id]) levels.push([readings[at], readings[at + 1 + id] - 1]);
            for (let i = 0; i < process.gapCount; i++, gapAt += 3) {
                if (gaps[gapAt] !== id) continue;
                levels.push([gaps[gapAt + 1], 0]);
                unknown.push([gaps[gapAt + 1], 1], [gaps[gapAt + 2], -1]);
            }
            if (levels.length && process.end < facts.duration && !process.isRunning) levels.push([process.end, 0]);
            let level = 0;
            for (const [time, bytes] of levels.sort((a, b) => a[0] - b[0])) {
                changes.push([time, bytes - level]);
                level = bytes;
            }
        }
        return {name, meaning, id, sums: sumsOf(changes), unknown: sumsOf(unknown)};
    }).filter(gauge => gauge.sums.times.length > 0);
}
