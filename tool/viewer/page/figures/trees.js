// The backtraces of some samples as a tree, as `report --tree` has them: from the outermost functions down to the
// sites or, inverted, from the sites up to their callers. Branches are worked out when they are asked for.
/** @import {Capture} from '../capture/capture.js' */
/** @import {Frame} from '../capture/stacks.js' */
import {Tally} from './estimate.js';
import {tallyBy} from './groups.js';

/**
 * One backtrace's part in a branch. `node` is the frame that it has come to.
 * @typedef {{site: number, node: number, tally: Tally}} Strand
 *
 * @typedef {object} Branch
 * @property {Frame | null} frame null for the root
 * @property {number} depth the root's is 0
 * @property {Frame[]} folded the library frames that its largest strand passed over to come here
 * @property {Tally} tally
 * @property {Strand[]} strands with the most bytes first
 */

/** A branch's id is a site's node times this, plus the branch's depth. */
export const BRANCH_DEPTHS = 2 ** 16;

export class Tree {
    /**
     * @param {Capture} capture @param {Uint32Array} chosen @param {boolean} isInverted
     * @param {boolean} isOutline for an inverted tree: a branch is one line of a function, and library frames are folded
     */
    constructor(capture, chosen, isInverted, isOutline = false) {
        const {stacks, samples} = (this.capture = capture);
        this.isInverted = isInverted;
        this.isOutline = isOutline;
        /** @type {Map<number, number[]>} by site */
        this.paths = new Map();
        /** @type {Branch} */
        this.root = {frame: null, depth: 0, folded: [], tally: new Tally(), strands: []};
        for (const [site, tally] of tallyBy(capture, chosen, sample => stacks.sites[samples.stacks[sample]])) {
            this.root.tally.merge(tally);
            this.root.strands.push({site, node: 0, tally});
        }
        this.root.strands.sort((a, b) => b.tally.bytes.estimate - a.tally.bytes.estimate);
    }

    /**
     * The node after `node` on the way to or from a site, or 0.
     * @param {number} site @param {number} node @param {number} depth of `node`
     */
    next(site, node, depth) {
        const {stacks} = this.capture;
        if (this.isInverted) return node ? stacks.shownCallerOf(node) : site;
        let path = this.paths.get(site);
        if (!path) {
            this.paths.set(site, (path = []));
            for (let each = site; each; each = stacks.shownCallerOf(each)) path.push(each);
        }
        return path[path.length - 1 - depth] ?? 0;
    }

    /**
     * With the most bytes first.
     * @param {Branch} parent
     */
    childrenOf({strands, depth}) {
        const {stacks} = this.capture;
        const {isOutline} = this;
        /** @type {Map<string, Branch>} */
        const children = new Map();
        for (const {site, node: last, tally} of strands) {
            let node = this.next(site, last, depth);
            const folded = [];
            for (
                ;
                isOutline && depth > 0 && node && stacks.frameOf(node).isOfLibrary;
                node = stacks.shownCallerOf(node)
            )
                folded.push(stacks.frameOf(node));
            if (!node) continue;
            const frame = stacks.frameOf(node);
            const key = isOutline ? `${frame.line} ${frame.name}` : frame.name;
            let child = children.get(key);
            if (!child) children.set(key, (child = {frame, depth: depth + 1, folded, tally: new Tally(), strands: []}));
            child.tally.merge(tally);
            child.strands.push({site, node, tally});
        }
        return [...children.values()].sort((a, b) => b.tally.bytes.estimate - a.tally.bytes.estimate);
    }

    /** @param {Branch} branch not the root */
    idOf({strands, depth}) {
        return strands[0].site * BRANCH_DEPTHS + depth;
    }

    /**
     * The branches from the root to that of an id, as far as the tree has them.
     * @param {number} id
     */
    trailTo(id) {
        const site = Math.floor(id / BRANCH_DEPTHS);
        const trail = [this.root];
        for (let node = 0, depth = 0; depth < id % BRANCH_DEPTHS && (node = this.next(site, node, depth)); depth++) {
            const {name} = this.capture.stacks.frameOf(node);
            const child = this.childrenOf(trail[depth]).find(({frame}) => frame?.name === name);
            if (!child) break;
            trail.push(child);
        }
        return trail;
    }
}
