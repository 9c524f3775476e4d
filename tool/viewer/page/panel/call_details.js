// One call: its time, how that compares with its function's other calls, and what it allocated.
/** @import {App} from '../app.js' */
/** @import {Selection} from '../figures/heap.js' */
import {button, element} from '../dom.js';
import {rowsOf, totalOf} from '../figures/groups.js';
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
import {formatInFull} from './metrics.js';
import {factList, groupContent, placeCells, remark, shortTable} from './parts.js';

const LISTED = 6;
const ENDINGS = {
    returned: '',
    unwound: 'left by longjmp, an exception or the end of its thread',
    suspended: 'suspended, because its fiber yielded',
    cut: 'cut off: its end is not on this page',
    split: 'split, because an enclosing scope ended; it continues immediately',
};
const KINDS = {
    function: '',
    scope: '',
    stall: 'The profiler paused the thread here, to write its records.',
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
    const rows = rowsOf(app.capture, selection, 'site');
    const content = groupContent(app, 'site', rows, ({id}) =>
        app.set({
            range: app.extentOf({what: 'call', index: span}),
            tab: 'allocations',
            metric: 'allocated',
            by: 'site',
            highlight: {by: 'site', id},
        }),
    );
    return (
        rows.length > 0 &&
        shortTable(
            'What it allocated',
            content,
            LISTED,
            rows.length > LISTED && remark(`and ${counted(rows.length - LISTED, 'more site')}`),
        )
    );
}

/** @param {App} app @param {Selection} selection */
function describeTotal({capture}, selection) {
    const total = totalOf(capture, selection);
    if (!total.samples) return selection.coarseness.isSampled ? 'nothing that was sampled' : 'nothing';
    return element(
        'span',
        {title: formatInFull(total)},
        element('b', {}, estimatedBytes(total.bytes)),
        ` in ${estimatedBlocks(total.count)} `,
        element('small', {}, formatInterval(total.bytes, formatBytes)),
    );
}

/**
 * The call's index as `calls --slowest` shows it. It is known only if the page has all the calls.
 * @param {App} app @param {number} span @param {number} calls
 */
function describeIndex({capture: {spans, facts}}, span, calls) {
    if (facts.shortestSpan > 0 || facts.from > 0 || spans.isResumed(span)) return `one of ${formatCount(calls)}`;
    let index = 0;
    let shown = 0;
    for (let other = 0; other < spans.count; other++) {
        if (spans.functions[other] !== spans.functions[span] || spans.isResumed(other)) continue;
        shown++;
        if (spans.starts[other] < spans.starts[span]) index++;
    }
    if (shown < calls) return `one of ${formatCount(calls)}`; // --keep-slow dropped the others
    return `#${formatCount(index)} of ${formatCount(calls)} (from #0)`;
}

/** @param {App} app @param {number} span */
export function callDetails(app, span) {
    const {capture} = app;
    const {spans, facts} = capture;
    const traced = capture.functionOf(span);
    const {figures} = traced;
    const duration = spans.durationOf(span);
    const longest = app.longestCalls[spans.functions[span]];
    const caller = spans.callerOf(span);
    const selection = app.heap().selectInside(span);
    const hasPeers = figures && figures.calls > 1;
    const beganEarlier = spans.isResumed(span) || (facts.from > 0 && spans.starts[span] === facts.from);
    return [
        element(
            'div',
            {class: 'heading'},
            element('h2', {}, element('code', {}, traced.name)),
            element('small', {title: traced.file}, formatPlace(traced)),
        ),
        KINDS[traced.kind] && remark(KINDS[traced.kind]),
        facts.muted.includes(traced.name) && remark('This function was muted, so only its first calls were traced.'),
        factList({
            [traced.kind === 'inferred' ? 'Seen for' : 'Took']: [
                element('b', {}, formatDuration(duration)),
                hasPeers &&
                    figures.median > 0 &&
                    `, ${formatRatio(duration / figures.median)} its median of ` +
                        `${figures.isMedianExact ? '' : '~'}${formatDuration(figures.median)}`,
            ],
            Allocated: describeTotal(app, selection),
            Call:
                figures &&
                (hasPeers
                    ? describeIndex(app, span, figures.calls) + (longest === span ? ', the slowest' : '')
                    : 'the only one'),
            [beganEarlier ? 'Resumed at' : 'Began at']: formatTime(
                spans.starts[span],
                Math.min(duration, spans.starts[span] / 100) / 10,
            ),
            Ending: ENDINGS[spans.endingOf(span)],
            Arguments: facts.texts[spans.args[span]],
            Thread: capture.threadName(spans.placeOf(span).thread),
            Caller:
                caller >= 0 &&
                button(
                    {class: 'link', 'data-key': 'caller'},
                    () => app.reveal({what: 'call', index: caller}),
                    element('code', {}, capture.functionOf(caller).name),
                ),
        }),
        element(
            'div',
            {class: 'actions'},
            button({title: 'F'}, () => app.goToCall(span), 'Zoom to it'),
            button({title: 'R'}, () => app.selectRange(app.extentOf({what: 'call', index: span})), 'Select its range'),
            button({}, () => app.set({search: traced.name, highlight: null}), 'Find all'),
            hasPeers && longest !== span && button({}, () => app.goToCall(longest), 'Go to the slowest'),
        ),
        allocations(app, span, selection),
        traced.kind !== 'inferred' && callees(app, span),
    ];
}
