// The filters, which all hold at once. Each keeps what the flag of `report` with the same name keeps.
/** @import {Capture} from '../capture/capture.js' */
/** @import {Grouping} from './groups.js' */
import {UNKNOWN_TYPE, describeGroup, grouper} from './groups.js';

/** @typedef {{by: Grouping, id: number}} Filter */

/** @param {Filter} filter */
export function choosesThreads({by}) {
    return by === 'thread' || by === 'process';
}

/**
 * By thread: whether the filters keep it.
 * @param {Capture} capture @param {Filter[]} filters
 */
export function wantedThreads(capture, filters) {
    const nameOf = (/** @type {Grouping} */ by, /** @type {number} */ id) => describeGroup(capture, by, id).name;
    return capture.facts.threads.map(({process}, thread) =>
        filters
            .filter(choosesThreads)
            .every(({by, id}) => nameOf(by, id) === nameOf(by, by === 'thread' ? thread : process)),
    );
}

/**
 * As in typing_matches, `Node` and `Node[]` both keep `Node[12]`.
 * @param {Capture} capture @param {number} type
 * @returns {(sample: number) => boolean}
 */
export function typeTest({facts, samples}, type) {
    const {name} = facts.types[type];
    const matches = facts.texts.map(text => {
        const element = text.endsWith(']') ? text.slice(0, text.lastIndexOf('[')) : null;
        return (text || UNKNOWN_TYPE) === name || (element !== null && (element === name || `${element}[]` === name));
    });
    return sample => matches[samples.typeNames[sample]];
}

/**
 * By sample: 1 if the filters keep it.
 * @param {Capture} capture @param {Filter[]} filters
 */
export function wantedSamples(capture, filters) {
    const {samples} = capture;
    const threads = wantedThreads(capture, filters);
    const isWanted = new Uint8Array(samples.count).fill(1);
    for (const filter of filters) {
        const groupOf = grouper(capture, filter.by);
        /** @type {(sample: number) => boolean} */
        const test = choosesThreads(filter)
            ? sample => threads[samples.threads[sample]]
            : filter.by === 'type'
              ? typeTest(capture, filter.id)
              : sample => groupOf(sample) === filter.id;
        for (let sample = 0; sample < samples.count; sample++) isWanted[sample] &= +test(sample);
    }
    return isWanted;
}
