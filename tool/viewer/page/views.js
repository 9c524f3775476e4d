// Chooses the view in which a call or a mark can be seen.
/** @import {Range} from './figures/heap.js' */

/** The margin on each side of a range that is zoomed to, as a fraction of its width. */
const MARGIN = 0.15;
/** What is closer than this share of the view to an edge is hard to see. */
const EDGE_SHARE = 0.02;
/** A call that is widened gets this much more than it needs, so that its like need no further zoom. */
const SLACK = 1.25;
const MAX_SHARE = 0.6;

/**
 * @param {Range} range
 * @returns {Range}
 */
export function withMargins({from, to}) {
    return {from: from - MARGIN * (to - from), to: to + MARGIN * (to - from)};
}

/**
 * The view nearest to `view` in which an extent is wide enough.
 * @param {Range} view @param {Range} extent @param {number} share of the view that it must take
 * @param {boolean} isWhole both of its ends must be in view too
 * @returns {Range}
 */
export function viewShowing(view, extent, share, isWhole) {
    const {from, to} = extent;
    let width = view.to - view.from;
    const needed = Math.min(share, MAX_SHARE) * width;
    const [left, right] = [view.from + EDGE_SHARE * width, view.to - EDGE_SHARE * width];
    const isSeen = isWhole ? from >= left && to <= right : Math.min(to, right) - Math.max(from, left) >= needed;
    if (isSeen && to - from >= needed) return view;
    if (to - from < needed) width *= (to - from) / (SLACK * needed);
    else if (isWhole && to - from > right - left) return withMargins(extent);
    const middle = isWhole ? (from + to) / 2 : (from + Math.min(to, from + width / 2)) / 2;
    return {from: middle - width / 2, to: middle + width / 2};
}
