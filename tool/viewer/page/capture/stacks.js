// Backtraces, as a tree with a node for each frame. Node 0 is the root, and a caller comes before its callees.
/** @import {Columns, Place} from './payload.js' */

/** @typedef {Place & {module: string, isInlined: boolean}} Frame */

const FRAME_FIELDS = 5;

export class Stacks {
    /** @param {Columns} columns @param {string[]} texts */
    constructor({nodes, frames}, texts) {
        this.count = nodes.length / 2 + 1;
        this.callers = new Uint32Array(this.count).map((_, node) => node && node - nodes[2 * node - 2]);
        this.frameIds = new Uint32Array(this.count).map((_, node) => node && nodes[2 * node - 1] - 1);
        /** @type {Frame[]} */
        this.frames = Array.from({length: frames.length / FRAME_FIELDS}, (_, i) => {
            const [name, file, line, module, inlined] = frames.subarray(i * FRAME_FIELDS, (i + 1) * FRAME_FIELDS);
            return {name: texts[name], file: texts[file], line, module: texts[module], isInlined: inlined === 1};
        });
        /** @type {Uint32Array | undefined} */
        this.knownPaths = undefined;
    }

    /** @param {number} node not the root */
    frameOf(node) {
        return this.frames[this.frameIds[node]];
    }

    /**
     * Innermost first.
     * @param {number} innermost
     */
    backtrace(innermost) {
        const frames = [];
        for (let node = innermost; node; node = this.callers[node]) frames.push(this.frameOf(node));
        return frames;
    }

    /** For each node, the first node with the same chain of function names, ignoring line numbers. */
    get paths() {
        if (this.knownPaths) return this.knownPaths;
        const paths = (this.knownPaths = new Uint32Array(this.count));
        /** @type {Map<string, number>} */
        const firsts = new Map();
        for (let node = 1; node < this.count; node++) {
            const key = `${paths[this.callers[node]]} ${this.frameOf(node).name}`;
            firsts.set(key, (paths[node] = firsts.get(key) ?? node));
        }
        return paths;
    }

    /**
     * For each node, 1 if it or one of its callers passes the test.
     * @param {(node: number) => boolean} test
     */
    passThrough(test) {
        const passes = new Uint8Array(this.count);
        for (let node = 1; node < this.count; node++) passes[node] = passes[this.callers[node]] || +test(node);
        return passes;
    }
}
