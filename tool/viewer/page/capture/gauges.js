// The gauges: the kernel's and jemalloc's memory counters, summed over the processes that were running.
/** @import {Capture} from './capture.js' */
import {RunningSums} from '../figures/running_sums.js';
import {firstAbove} from '../sorted.js';

/** In the order of enum gauge. */
const GAUGES = [
    ['RSS', 'The memory that the kernel keeps resident for the process'],
    ['allocated', 'jemalloc: the bytes in blocks that it has handed out'],
    ['active', 'jemalloc: the pages that hold such blocks'],
    ['resident', 'jemalloc: the pages that it keeps resident, with its own data and those it has yet to give back'],
    ['retained', 'jemalloc: address space that it keeps, without the memory'],
];

const RSS = 0;
const ALLOCATED = 1;
/** A reading is out of date once the heap has moved by this share of it. */
const STALE_SHARE = 0.1;

/**
 * @typedef {{time: number, values: Float64Array, staleFrom: number[]}} Reading each value is one more than its gauge's, or 0 if that is unknown
 *
 * @typedef {object} Gauge
 * @property {string} name
 * @property {string} meaning
 * @property {number} id
 * @property {Float64Array} times of its readings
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
 * By process.
 * @param {Capture} capture
 * @returns {Reading[][]}
 */
function readingsOf({facts, gaugeColumns: {readings}}) {
    let at = 0;
    return facts.processes.map(({readingCount}) =>
        Array.from({length: readingCount}, () => ({
            time: readings[at],
            values: readings.subarray(at + 1, (at += GAUGES.length + 1)),
            staleFrom: [Infinity, Infinity],
        })),
    );
}

/**
 * The gauges are read only now and then, so the samples often show that a reading no longer holds.
 * @param {Capture} capture @param {Reading[][]} byProcess @param {number} id RSS, or ALLOCATED for all of jemalloc's
 */
function markStaleReadings({facts, samples, sampleMemories, memories}, byProcess, id) {
    const states = byProcess.map(all => {
        const readings = all.filter(({values}) => values[id]);
        const limits = readings.map(({values}, i) => {
            const limit = STALE_SHARE * values[id];
            // The heap can move within pages that stay resident, so only the next reading shows that RSS has moved.
            const isSteady = id === RSS && !(Math.abs(readings[i + 1]?.values[id] - values[id]) > limit);
            return isSteady ? Infinity : Math.max(limit, 2 * memories[0].coarseness.meanBytes);
        });
        return {readings, limits, times: readings.map(({time}) => time), current: -1, moved: 0};
    });
    if (!states.some(({limits}) => limits.some(Number.isFinite))) return;
    for (const event of samples.events) {
        const sample = event >>> 1;
        if (sampleMemories[sample] !== 0 || (event & 1 && samples.freers[sample] < 0)) continue;
        const state = states[facts.threads[samples.threads[sample]].process];
        const time = event & 1 ? samples.ends[sample] : samples.times[sample];
        const current = firstAbove(state.times, time) - 1;
        if (current < 0) continue;
        if (current !== state.current) Object.assign(state, {current, moved: 0});
        state.moved += (event & 1 ? -1 : 1) * samples.sizes[sample] * samples.weights[sample];
        const reading = state.readings[current];
        if (Math.abs(state.moved) > state.limits[current])
            reading.staleFrom[id] = Math.min(reading.staleFrom[id], Math.max(time, reading.time + 1));
    }
}

/**
 * @param {Capture} capture @param {(process: number) => boolean} isWanted
 * @returns {Gauge[]}
 */
export function readGauges(capture, isWanted) {
    const {
        facts,
        gaugeColumns: {gaps},
    } = capture;
    const byProcess = readingsOf(capture);
    for (const id of [RSS, ALLOCATED]) markStaleReadings(capture, byProcess, id);
    return GAUGES.map(([name, meaning], id) => {
        /** @type {[number[][], number[][], number[]]} */
        const [changes, unknown, times] = [[], [], []];
        let gapAt = 0;
        facts.processes.forEach((process, index) => {
            const readings = byProcess[index].filter(({values}) => values[id]);
            /** A time, the bytes from then on, and 1 if they are unknown. */
            const levels = readings.map(({time, values}) => [time, values[id] - 1, 0]);
            for (let i = 0; i < process.gapCount; i++, gapAt += 3)
                if (gaps[gapAt] === id) levels.push([gaps[gapAt + 1], 0, 1]);
            if (!isWanted(index)) return;
            readings.forEach(({time, staleFrom}) => {
                times.push(time);
                const until = staleFrom[Math.min(id, ALLOCATED)];
                if (until < process.end) levels.push([until, 0, 1]);
            });
            if (levels.length && process.end < facts.duration && !process.isRunning) levels.push([process.end, 0, 0]);
            let last = [0, 0, 0];
            for (const level of levels.sort((a, b) => a[0] - b[0] || b[2] - a[2])) {
                changes.push([level[0], level[1] - last[1]]);
                unknown.push([level[0], level[2] - last[2]]);
                last = level;
            }
        });
        return {
            name,
            meaning,
            id,
            times: Float64Array.from(times).sort(),
            sums: sumsOf(changes),
            unknown: sumsOf(unknown),
        };
    });
}
