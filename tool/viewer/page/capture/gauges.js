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

/** @typedef {{name: string, meaning: string, id: number, sums: RunningSums}} Gauge */

/**
 * Only the gauges that have readings.
 * @param {Facts} facts
 * @param {Float64Array} readings for each, a time and then each gauge's value plus one, or 0 if that is unknown
 * @returns {Gauge[]}
 */
export function readGauges(facts, readings) {
    return GAUGES.map(([name, meaning], id) => {
        const changes = [];
        let at = 0;
        for (const process of facts.processes) {
            let level = 0;
            let time = 0;
            for (let i = 0; i < process.readingCount; i++, at += GAUGES.length + 1) {
                if (!readings[at + 1 + id]) continue;
                changes.push([(time = readings[at]), readings[at + 1 + id] - 1 - level]);
                level = readings[at + 1 + id] - 1;
            }
            if (level && process.end < facts.duration && !process.isRunning)
                changes.push([Math.max(time, process.end), -level]);
        }
        changes.sort((a, b) => a[0] - b[0]);
        const times = Float64Array.from(changes, change => change[0]);
        return {
            name,
            meaning,
            id,
            sums: new RunningSums(
                times,
                Float64Array.from(changes, change => change[1]),
            ),
        };
    }).filter(gauge => gauge.sums.times.length > 0);
}
