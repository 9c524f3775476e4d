// Unpacks what tool/viewer/data/payload.c packs.

/**
 * @typedef {{name: string, file: string, line: number, callers?: string[], note?: string}} Place
 * @typedef {{calls: number, total: number, self: number, median: number, p99: number, longest: number,
 *            bytes: number, isMedianExact: boolean}} CallFigures
 * @typedef {Place & {kind: 'function' | 'scope' | 'stall' | 'inferred' | 'wait', figures?: CallFigures}} TracedFunction
 * @typedef {{name: string, words: string, pid: number, start: number, end: number, ending: string, isRunning: boolean,
 *            keptFrom: number, readingCount: number, gapCount: number}} Process
 * @typedef {{name: string, tid: number, process: number}} Thread
 */

/**
 * Times are nanoseconds since the recording began.
 * @typedef {object} Facts
 * @property {string} name of the capture
 * @property {number} duration of the capture
 * @property {number} askedFrom the start of the figures, which is before `from` only if a ring has dropped events
 * @property {number} from the start of the part of the capture that is on the page
 * @property {number} to
 * @property {number} shortLifetime
 * @property {boolean} isComplete
 * @property {boolean} mayLackFrees a block that has no free may have been freed unseen
 * @property {string} exactness what `report` says of figures that are not estimates
 * @property {boolean} isFromWindows
 * @property {boolean} hasLeakScan
 * @property {boolean} mayHaveLostMore than the scan found
 * @property {{holder: string, text: string, state: number}[]} chains a state is an enum block_state, in which 0 is reachable
 * @property {boolean} folds false with --no-fold
 * @property {string[]} wrappers the values of --alloc-fn
 * @property {string[]} warnings
 * @property {string[]} notes
 * @property {string[]} muted the functions of which only the first calls were traced
 * @property {string | null} abridgement what the page keeps, if that is not everything
 * @property {number} keptShare the fraction of the spans or of the samples that is kept, whichever is less
 * @property {number} shortestSpan shorter ones are left out
 * @property {number} thinning an upper bound on the bytes that an omitted sample stands for
 * @property {number} earlierSamples how many had ended before `from`
 * @property {{isSampled: boolean, meanBytes: number, callWeight: number | null}} coarseness null means infinite
 * @property {Process[]} processes
 * @property {Thread[]} threads
 * @property {TracedFunction[]} functions
 * @property {Place[]} sites
 * @property {Place[]} types
 * @property {string[]} texts
 * @property {Record<string, number>} columns their lengths, in order
 */

/** @typedef {Record<string, Float64Array>} Columns */

/** @param {string} base64 */
async function inflate(base64) {
    const text = atob(base64);
    const deflated = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) deflated[i] = text.charCodeAt(i);
    const stream = new Blob([deflated]).stream().pipeThrough(new DecompressionStream('deflate'));
    return new Uint8Array(await new Response(stream).arrayBuffer());
}

/**
 * Returns where the next column starts.
 * @param {Uint8Array} bytes @param {number} start @param {Float64Array} column
 */
function readColumn(bytes, start, column) {
    let at = start;
    for (let i = 0; i < column.length; i++) {
        let byte = bytes[at++];
        let value = byte & 0x7f;
        for (let unit = 0x80; byte >= 0x80; unit *= 0x80) {
            byte = bytes[at++];
            value += (byte & 0x7f) * unit;
        }
        column[i] = value;
    }
    return at;
}

/** @param {string} base64 */
export async function readPayload(base64) {
    const bytes = await inflate(base64);
    let at = bytes.indexOf(10) + 1;
    /** @type {Facts} */
    const facts = JSON.parse(new TextDecoder().decode(bytes.subarray(0, at)));
    /** @type {Columns} */
    const columns = {};
    for (const [name, length] of Object.entries(facts.columns))
        at = readColumn(bytes, at, (columns[name] = new Float64Array(length)));
    return {facts, columns};
}

/** @param {Float64Array} halves a column that has two 32-bit halves for each double */
export function readReals(halves) {
    const bits = new DataView(new ArrayBuffer(8));
    return new Float64Array(halves.length / 2).map((_, i) => {
        bits.setUint32(0, halves[2 * i]);
        bits.setUint32(4, halves[2 * i + 1]);
        return bits.getFloat64(0);
    });
}
