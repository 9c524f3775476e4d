// The selection's backtraces as a flame graph, by bytes. A click widens a branch and highlights its marks.
/** @import {App} from '../app.js' */
/** @import {Branch} from '../figures/groups.js' */
import {button, element} from '../dom.js';
import {callTreeOf} from '../figures/groups.js';
import {hueOf} from '../timeline/palette.js';
import {estimatedBytes} from '../format.js';
import {formatInFull} from './metrics.js';
import {remark} from './parts.js';

const ROW_HEIGHT = 19;
/** A fraction of the graph's width. A narrower branch appears once one of its callers is widened. */
const MIN_SHARE = 0.005;

/** @param {App} app */
export function flameGraph(app) {
    const {capture} = app;
    const {stacks} = capture;
    const {highlight} = app.state;
    const selection = app.selection();
    const branches = callTreeOf(capture, selection);
    const focus = /** @type {Branch} */ ((highlight?.by === 'stack' && branches.get(highlight.id)) || branches.get(0));
    const graph = element('div', {class: 'flame-graph'});
    let rowCount = 0;

    /** @param {Branch} branch @param {number} depth @param {number} left @param {number} width */
    const addBox = ({path, tally}, depth, left, width) => {
        const name = path ? stacks.frameOf(path).name : 'all';
        const estimate = tally.estimate(selection.coarseness, path === 0, selection.zLow);
        rowCount = Math.max(rowCount, depth + 1);
        graph.append(
            button(
                {
                    'data-key': `branch ${path}`,
                    'aria-pressed': path > 0 && path === focus.path,
                    title: `${name}\n${formatInFull(estimate)}`,
                    style: `top: ${depth * ROW_HEIGHT}px; left: ${100 * left}%; width: ${100 * width}%; background: var(--hue-${hueOf(name)})`,
                },
                () => app.set({highlight: path ? {by: 'stack', id: path} : null}),
                width > 0.05 && name,
                ' ',
                width > 0.2 && element('small', {}, estimatedBytes(estimate.bytes)),
            ),
        );
    };

    const callers = [];
    for (let path = focus.path; path > 0; )
        callers.unshift(/** @type {Branch} */ (branches.get((path = stacks.paths[stacks.callers[path]]))));
    callers.forEach((branch, depth) => addBox(branch, depth, 0, 1));
    for (const waiting = [{branch: focus, depth: callers.length, left: 0, width: 1}]; waiting.length > 0; ) {
        const {branch, depth, left, width} = /** @type {typeof waiting[0]} */ (waiting.pop());
        addBox(branch, depth, left, width);
        let next = left;
        for (const child of branch.children.sort((a, b) => b.tally.bytes.estimate - a.tally.bytes.estimate)) {
            const share = child.tally.bytes.estimate / focus.tally.bytes.estimate;
            if (share >= MIN_SHARE) waiting.push({branch: child, depth: depth + 1, left: next, width: share});
            next += share;
        }
    }
    graph.style.height = `${rowCount * ROW_HEIGHT}px`;
    return element('div', {}, graph, remark('Widths are bytes. Click a function to widen it and highlight its marks.'));
}
