// One call: its time, how that compares with its function's other calls, and what it allocated.
/** @import {App} from '../app.js' */
/** @import {Selection} from '../figures/heap.js' */
import {button, element} from '../dom.js';
import {choosesThreads} from '../figures/filters.js';
import {totalOf} from '../figures/groups.js';
import {peersOf} from '../figures/slow_calls.js';
import {
    counted,
    estimatedBlocks,
    estimatedBytes,
    formatBytes,
    formatCount,
    formatDuration,
    formatInterval,
    formatPlace,
    formatRatio,
    formatShare,
    formatTime,
} from '../format.js';
import {fitName, shortCode} from '../names.js';
import {comparison} from './comparison.js';
import {histogram} from './histogram.js';
import {formatInFull} from './metrics.js';
import {factList, groupContent, placeCells, remark, shortTable} from './parts.js';

const LISTED = 6;
/** In letters. */
const HEADING_ROOM = 48;
const ENDINGS = {
    returned: '',
    unwound: 'left by longjmp, an exception or the end of its thread',
    suspended: 'suspended, because its fiber yielded',
    cut: 'cut off: its end was not recorded',
    split: 'split, because an enclosing scope ended; it continues immediately',
};
const KINDS = {
    function: '',
    scope: '',
    stall: 'The profiler paused the thread here, to write its records.',
    wait: 'The thread was off the processor for this long, somewhere between the events on either side.',
    inferred:
        'This call was not traced. It is drawn across neighbouring samples that have it in their backtraces, so ' +
        'it may have been longer, or several calls.',
};

/** @param {App} app @param {number} span */
function callees(app, span) {
    const {spans, facts} = app.capture;
    const [first, end] = spans.calleesOf(span);
    /** @type {Map<number, {id: number, count: number, time: number, longest: number}>} */
    const byFunction = new Map();
    for (let callee = first; callee < end; callee++) {
        const id = spans.functions[callee];
        const row = byFunction.get(id) ?? {id, count: 0, time: 0, longest: callee};
        row.count++;
        row.time += spans.durationOf(callee);
        row.longest = spans.durationOf(callee) > spans.durationOf(row.longest) ? callee : row.longest;
        byFunction.set(id, row);
    }
    const rows = [...byFunction.values()].sort((a, b) => b.time - a.time);
    const whole = spans.durationOf(span);
    return (
        rows.length > 0 &&
        shortTable(
            'Its callees',
            {
                rows,
                columns: [
                    {
                        title: 'callee',
                        key: () => 0,
                        cells: row => [
                            placeCells(facts.functions[row.id])[0],
                            element('small', {}, row.count > 1 && counted(row.count, 'call')),
                        ],
                    },
                    {title: 'time', key: () => 0, cells: row => [formatDuration(row.time)]},
                    {title: 'share', key: () => 0, cells: row => [formatShare(row.time, whole)]},
                ],
                describe: row => ({key: row.longest, share: row.time / (whole || 1)}),
                choose: row => app.reveal({what: 'call', index: row.longest}),
            },
            LISTED,
            facts.shortestSpan > 0 && remark(`Calls under ${formatDuration(facts.shortestSpan)} are not on this page.`),
        )
    );
}

/** @param {App} app @param {number} span @param {Selection} selection */
function allocations(app, span, selection) {
    const content = groupContent(app, 'site', selection, ({id}) =>
        app.filterToCall(span, {by: 'site', shape: 'table', highlight: {by: 'site', id}}),
    );
    const {rows} = content;
    return (
        rows.length > 0 &&
        shortTable(
            'What it allocated',
            content,
            LISTED,
            rows.length > LISTED &&
                remark(
                    button(
                        {class: 'link'},
                        () => app.filterToCall(span, {by: 'site'}),
                        `and ${counted(rows.length - LISTED, 'more site')}`,
                    ),
                ),
        )
    );
}

/** @param {App} app @param {Selection} selection */
function describeTotal({capture, state}, selection) {
    const total = totalOf(capture, selection);
    const isFiltered = !state.filters.every(choosesThreads);
    const doubt = selection.coarseness.isSampled
        ? ' that was sampled'
        : capture.facts.isComplete
          ? ''
          : ' that was recorded';
    if (!total.samples) return `nothing${isFiltered ? ' that passes the filters' : doubt}`;
    return element(
        'span',
        {title: formatInFull(total)},
        element('b', {}, estimatedBytes(total.bytes)),
        ` in ${estimatedBlocks(total.count)} `,
        element('small', {}, formatInterval(total.bytes, formatBytes), isFiltered && ' (filtered)'),
    );
}

/**
 * The call's index as `calls --slowest` shows it. It is known only if the page has all the calls.
 * @param {App} app @param {number} span @param {Uint32Array} peers @param {number} calls
 */
function describeIndex({capture: {spans, facts}}, span, peers, calls) {
    const begun = peers.filter(peer => !spans.isResumed(peer));
    if (facts.from > 0 || spans.isResumed(span) || begun.length < calls) return `one of ${formatCount(calls)}`;
    const index = begun.filter(peer => spans.starts[peer] < spans.starts[span]).length;
    return `#${formatCount(index)} of ${formatCount(calls)} (from #0)`;
}

/** @param {App} app @param {number} span @param {Uint32Array} peers @param {Selection} selection */
function callFacts(app, span, peers, selection) {
    const {capture} = app;
    const {spans, facts} = capture;
    const {figures, kind, name} = capture.functionOf(span);
    const duration = spans.durationOf(span);
    const start = spans.starts[span];
    const caller = spans.callerOf(span);
    const hasPeers = figures && figures.calls > 1;
    const isSlowest = app.longestCalls[spans.functions[span]] === span;
    return factList({
        [kind === 'inferred' ? 'Seen for' : 'Took']: [
            element('b', {}, capture.formatDurationOf(span)),
            hasPeers &&
                figures.median > 0 &&
                `, ${formatRatio(duration / figures.median)} its median of ` +
                    `${figures.isMedianExact ? '' : '~'}${formatDuration(figures.median)}`,
        ],
        'What it did': capture.timeSpentBy(span),
        Allocated: kind !== 'wait' && describeTotal(app, selection),
        Call:
            figures &&
            start >= capture.whole.from &&
            (hasPeers
                ? describeIndex(app, span, peers, figures.calls) + (isSlowest ? ', the slowest' : '')
                : 'the only one') + (capture.isWindow ? ' in the window' : ''),
        [spans.isResumed(span) ? 'Resumed at' : 'Began at']: formatTime(start, Math.min(duration, start / 100) / 10),
        Ending: ENDINGS[spans.endingOf(span)],
        Arguments: facts.texts[spans.args[span]],
        Thread: capture.threadName(spans.placeOf(span).thread),
        Caller:
            caller >= 0 &&
            button(
                {class: 'link', 'data-key': 'caller'},
                () => app.reveal({what: 'call', index: caller}),
                shortCode(capture.functionOf(caller).name, 44),
            ),
        'Full name':
            fitName(name, HEADING_ROOM, 2 * HEADING_ROOM) !== name &&
            element('details', {}, element('summary', {}, counted(name.length, 'letter')), element('code', {}, name)),
    });
}

/** @param {App} app @param {number} span */
export function callDetails(app, span) {
    const {capture} = app;
    const {spans, facts} = capture;
    const traced = capture.functionOf(span);
    const {figures} = traced;
    const longest = app.longestCalls[spans.functions[span]];
    const selection = app.heap().selectInside(span);
    const peers = peersOf(capture, span);
    const hasPeers = figures && figures.calls > 1 && peers.length > 0;
    const isCut = spans.starts[span] < facts.from || spans.ends[span] > facts.to;
    return [
        element(
            'div',
            {class: 'heading'},
            element('h2', {}, shortCode(traced.name, HEADING_ROOM)),
            element('small', {title: traced.file}, formatPlace(traced)),
        ),
        KINDS[traced.kind] && remark(KINDS[traced.kind]),
        facts.muted.includes(traced.name) && remark('This function was muted, so only its first calls were traced.'),
        isCut && remark("It reaches beyond this page's window. Its allocations and callees are only those inside."),
        callFacts(app, span, peers, selection),
        element(
            'div',
            {class: 'actions'},
            button({title: 'F'}, () => app.goToCall(span), 'Zoom to it'),
            button(
                {title: 'Break down what it allocated: its thread, in its time'},
                () => app.filterToCall(span),
                'Filter to it',
            ),
            button(
                {title: 'All threads, in its time (R)'},
                () => app.selectRange(app.extentOf({what: 'call', index: span})),
                'Select its range',
            ),
            button({}, () => app.set({search: traced.name, highlight: null}), 'Find all'),
            hasPeers &&
                longest >= 0 &&
                longest !== span &&
                button({}, () => app.goToCall(longest), 'Go to the slowest'),
        ),
        hasPeers && histogram(app, span, peers, figures.calls),
        ...(hasPeers && !isCut ? comparison(app, span, peers, figures.median) : []),
        allocations(app, span, selection),
        traced.kind !== 'inferred' && callees(app, span),
    ];
}
