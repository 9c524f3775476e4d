// Backtraces, as a tree with a node for each frame. Node 0 is the root, and a caller comes before its callees.
/** @import {Columns, Place} from './payload.js' */

/** @typedef {Place & {module: string, isInlined: boolean, isOfLibrary: boolean}} Frame */

const FRAME_FIELDS = 5;
/** Values of enum frame_flag. */
const INLINED = 1;
const OF_LIBRARY = 2;

export class Stacks {
    /** @param {Columns} columns @param {string[]} texts */
    constructor({nodes, frames, shownParts}, texts) {
        this.count = nodes.length / 2 + 1;
        this.callers = new Uint32Array(this.count).map((_, node) => node && node - nodes[2 * node - 2]);
        this.frameIds = new Uint32Array(this.count).map((_, node) => node && nodes[2 * node - 1] - 1);
        /** @type {Frame[]} */
        this.frames = Array.from({length: frames.length / FRAME_FIELDS}, (_, i) => {
            const [name, file, line, module, flags] = frames.subarray(i * FRAME_FIELDS, (i + 1) * FRAME_FIELDS);
            return {
                name: texts[name],
                file: texts[file],
                line,
                module: texts[module],
                isInlined: !!(flags & INLINED),
                isOfLibrary: !!(flags & OF_LIBRARY),
            };
        });
        /** By a backtrace's innermost node: the node of its site. */
        this.sites = new Uint32Array(this.count);
        /** By node: 1 if it and its callers only start the process or the thread. */
        this.startsUp = new Uint8Array(this.count);
        for (let at = 0; at < shownParts.length; at += 3) {
            const site = (this.sites[shownParts[at]] = this.callerAt(shownParts[at], shownParts[at + 1]));
            if (shownParts[at + 2]) this.startsUp[this.callerAt(site, shownParts[at + 2])] = 1;
        }
    }

    /** @param {number} node @param {number} steps */
    callerAt(node, steps) {
        for (; steps > 0; steps--) node = this.callers[node];
        return node;
    }

    /**
     * Returns 0 where `report` ends a backtrace.
     * @param {number} node
     */
    shownCallerOf(node) {
        return this.startsUp[this.callers[node]] ? 0 : this.callers[node];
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
