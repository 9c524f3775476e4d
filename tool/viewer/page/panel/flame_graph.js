// The selection's backtraces as a flame graph, by bytes. A click widens a branch and highlights its marks.
/** @import {App} from '../app.js' */
/** @import {Branch} from '../figures/trees.js' */
import {button, element} from '../dom.js';
import {Tree} from '../figures/trees.js';
import {estimatedBytes} from '../format.js';
import {fittedCode} from '../names.js';
import {hueOf} from '../timeline/palette.js';
import {formatInFull} from './metrics.js';
import {remark} from './parts.js';

const ROW_HEIGHT = 19;
/** A fraction of the graph's width. A narrower branch appears once one of its callers is widened. */
const MIN_SHARE = 0.005;
const MEANINGS = {
    flames: 'Callees are under their callers',
    callers: 'The sites are at the top, and their callers under them',
};

/** @param {App} app @param {'flames' | 'callers'} shape */
export function flameGraph(app, shape) {
    const {highlight} = app.state;
    const selection = app.selection();
    const tree = new Tree(app.capture, selection.samples, shape === 'callers');
    const trail = tree.trailTo(highlight?.by === shape ? highlight.id : 0);
    const [focus] = trail.splice(-1);
    const graph = element('div', {class: 'flame-graph'});
    let rowCount = 0;

    /** @param {Branch} branch @param {number} left @param {number} width */
    const addBox = (branch, left, width) => {
        const {frame, depth, tally} = branch;
        const name = frame?.name ?? 'all';
        const estimate = tally.estimate(selection.coarseness, !frame, selection.zLow);
        const id = frame ? tree.idOf(branch) : 0;
        rowCount = Math.max(rowCount, depth + 1);
        graph.append(
            button(
                {
                    'data-key': `branch ${id}`,
                    'aria-pressed': depth > 0 && branch === focus,
                    title: `${name}\n${formatInFull(estimate)}`,
                    style: `top: ${depth * ROW_HEIGHT}px; left: ${100 * left}%; width: ${100 * width}%; background: var(--hue-${hueOf(name)})`,
                },
                () => app.set({highlight: frame ? {by: shape, id} : null}),
                width > 0.05 && element('span', {}, fittedCode(name, null, 1)),
                width > 0.4 && element('small', {}, estimatedBytes(estimate.bytes)),
            ),
        );
    };

    for (const branch of trail) addBox(branch, 0, 1);
    for (const waiting = [{branch: focus, left: 0, width: 1}]; waiting.length > 0; ) {
        const {branch, left, width} = /** @type {typeof waiting[0]} */ (waiting.pop());
        addBox(branch, left, width);
        let next = left;
        for (const child of tree.childrenOf(branch)) {
            const share = child.tally.bytes.estimate / focus.tally.bytes.estimate;
            if (share >= MIN_SHARE) waiting.push({branch: child, left: next, width: share});
            next += share;
        }
    }
    graph.style.height = `${rowCount * ROW_HEIGHT}px`;
    return element(
        'div',
        {},
        graph,
        remark(`${MEANINGS[shape]}. Widths are bytes. Click a function to widen it and highlight its marks.`),
    );
}
