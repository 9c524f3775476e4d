// The kinds of memory: the heap, each custom pool, and the anonymous mappings. They overlap, so they are never summed.
/** @import {Coarseness} from '../figures/estimate.js' */
/** @import {Facts} from './payload.js' */
/** @import {Samples} from './samples.js' */

/** In the order of enum memory_kind. */
const KINDS = /** @type {const} */ (['heap', 'pool', 'mapping']);
const NAMES = {heap: 'heap', pool: 'custom blocks', mapping: 'mappings'};

/** @typedef {{kind: typeof KINDS[number], name: string, pool: string, coarseness: Coarseness}} Memory */

/**
 * @param {Facts} facts @param {Memory['kind']} kind @param {string} pool its name, if it has one
 * @returns {Memory}
 */
function describe({coarseness, thinning}, kind, pool) {
    // Every mapping is recorded, whatever the rate.
    const {isSampled, meanBytes, callWeight} =
        kind === 'mapping' ? {isSampled: false, meanBytes: 0, callWeight: 0} : coarseness;
    return {
        kind,
        pool,
        name: pool ? `pool ${pool}` : NAMES[kind],
        coarseness: {
            isSampled: isSampled || thinning > 0,
            meanBytes: Math.max(meanBytes, thinning),
            callWeight: callWeight ?? Infinity,
        },
    };
}

/**
 * Lists the heap, and then each other kind of memory that has samples.
 * @param {Facts} facts @param {Samples} samples
 */
export function findMemories(facts, {kinds, pools}) {
    const memories = [describe(facts, 'heap', '')];
    const places = new Map([[0, 0]]);
    const ofSample = pools.map((pool, sample) => {
        const key = pool * KINDS.length + kinds[sample];
        if (key && !places.has(key))
            places.set(key, memories.push(describe(facts, KINDS[kinds[sample]], facts.texts[pool])) - 1);
        return places.get(key) ?? 0;
    });
    return {memories, ofSample};
}
