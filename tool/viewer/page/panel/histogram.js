// The durations of a function's calls. A click on a bar goes to one of its calls, and another click to the next.
/** @import {App} from '../app.js' */
import {button, element} from '../dom.js';
import {wantedThreads} from '../figures/filters.js';
import {counted, formatDuration} from '../format.js';
import {remark, section} from './parts.js';

const BARS = 40;
/** The bars cover at least this ratio of durations, so that noise does not look like spread. */
const MIN_RATIO = 2;

/**
 * The spans that begin in the range, in the threads that the filters keep, as in the Functions tab.
 * @param {App} app @param {Uint32Array} all
 */
function keptByFilters({capture, state: {range, filters}}, all) {
    const {spans} = capture;
    const threads = wantedThreads(capture, filters);
    const inRange = range
        ? all.filter(span => spans.starts[span] >= range.from && spans.starts[span] <= range.to)
        : all;
    return threads.every(Boolean) ? inRange : inRange.filter(span => threads[spans.placeOf(span).thread]);
}

/** @param {App} app @param {number} span @param {Uint32Array} all the spans of its function @param {number} calls how many it had */
export function histogram(app, span, all, calls) {
    const {spans} = app.capture;
    const peers = keptByFilters(app, all);
    const durationOf = (/** @type {number} */ each) => Math.max(1, spans.durationOf(each));
    const least = all.reduce((low, peer) => Math.min(low, durationOf(peer)), Infinity);
    const most = all.reduce((high, peer) => Math.max(high, durationOf(peer)), MIN_RATIO * least);
    const step = Math.log(most / least) / BARS;
    const barOf = (/** @type {number} */ each) =>
        Math.min(BARS - 1, Math.floor(Math.log(durationOf(each) / least) / step));
    const edge = (/** @type {number} */ bar) => formatDuration(least * Math.exp(bar * step));
    const counts = new Uint32Array(BARS);
    for (const peer of peers) counts[barOf(peer)]++;
    const tallest = Math.max(...counts);
    const goToNext = (/** @type {number} */ bar) => {
        const members = peers.filter(peer => barOf(peer) === bar);
        app.goToCall(members[(members.indexOf(span) + 1) % members.length]);
    };
    const bars = Array.from(counts, (count, bar) =>
        button(
            {
                'data-key': `bar ${bar}`,
                'aria-pressed': bar === barOf(span),
                title: `${counted(count, 'call')} of ${edge(bar)} to ${edge(bar + 1)}`,
                disabled: count ? undefined : '',
                // By the square root, a few slow calls can be seen beside thousands.
                style: `--height: ${count ? Math.max(6, 100 * Math.sqrt(count / tallest)) : 0}%`,
            },
            () => goToNext(bar),
        ),
    );
    return section(
        'Durations of its calls',
        element('div', {class: 'histogram'}, ...bars),
        element('div', {class: 'axis'}, ...[0, 1, 2, 3, 4].map(i => element('small', {}, edge((i * BARS) / 4)))),
        remark(
            'Click a bar to go to such a call.',
            peers.length < all.length && ` The filters leave out ${counted(all.length - peers.length, 'call')}.`,
            all.length < calls && ` It lacks the ${counted(calls - all.length, 'call')} that this page does not have.`,
        ),
    );
}
