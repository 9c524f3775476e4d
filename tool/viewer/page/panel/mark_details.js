// One sampled allocation.
/** @import {App} from '../app.js' */
import {RESERVED} from '../capture/samples.js';
import {button, element, swatch} from '../dom.js';
import {counted, formatBytes, formatChain, formatCount, formatDuration, formatTime} from '../format.js';
import {shortCode} from '../names.js';
import {backtraceOf} from './backtraces.js';
import {factList, section} from './parts.js';

/** In the order of enum block_state. */
const STATES = ['held', 'lost directly', 'lost indirectly'];

/** @param {App} app @param {number} sample */
function describeLifetime({capture: {samples, facts}}, sample) {
    const lifetime = formatDuration(samples.ends[sample] - samples.times[sample]);
    if (samples.freers[sample] >= 0) return `${lifetime}, until ${formatTime(samples.ends[sample])}`;
    const owner = facts.processes[facts.threads[samples.threads[sample]].process];
    // A daemon may have taken the block over from the process that allocated it.
    const isHeld = samples.ends[sample] >= facts.duration && facts.processes.some(process => process.isRunning);
    return owner.isRunning || (isHeld && owner.end < facts.duration)
        ? `not freed so far, after ${lifetime}`
        : `${facts.mayLackFrees ? 'no free was recorded' : 'never freed'}: live for the last ${lifetime} of its process's recording`;
}

/** @param {number} weight @param {number} size */
function describeWeight(weight, size) {
    return weight === 1
        ? '1: it stands for itself alone'
        : `${weight < 100 ? weight.toFixed(2) : formatCount(weight)}: it stands for that many blocks, ~${formatBytes(weight * size)}`;
}

/** @param {App} app @param {number} sample */
export function markDetails(app, sample) {
    const {capture} = app;
    const {samples, facts} = capture;
    const size = samples.sizes[sample];
    const [thread, freer] = [samples.threads[sample], samples.freers[sample]];
    const type = capture.typeName(sample);
    const memory = capture.memories[capture.sampleMemories[sample]];
    const chain = capture.chainOf(sample);
    const span = capture.spanAround(sample);
    const lifetime = {from: samples.times[sample], to: samples.ends[sample]};
    const highlightBy = (/** @type {'site' | 'type'} */ by, /** @type {number} */ id) => () =>
        app.set({highlight: {by, id}, by, metric: 'allocated', range: null});
    return [
        element(
            'div',
            {class: 'heading'},
            element(
                'h2',
                {},
                swatch(app.series().ofSample[sample]),
                formatBytes(size),
                ' ',
                !type && 'in ',
                shortCode(type || capture.siteOf(sample).name, 32),
            ),
        ),
        factList({
            Size: counted(size, 'byte'),
            Type: type ? element('code', {}, type) : 'unknown',
            Evidence: facts.texts[samples.evidence[sample]],
            Memory:
                memory.kind !== 'heap' &&
                memory.name + (samples.flags[sample] & RESERVED ? ', reserved with no access' : ''),
            Origin:
                !samples.isNew(sample) &&
                (lifetime.from < facts.from ? "from before the ring's window" : 'what munmap left of a mapping'),
            Weight: describeWeight(samples.weights[sample], size),
            'Made at': formatTime(lifetime.from, Math.min(lifetime.from / 1e4, (lifetime.to - lifetime.from) / 100)),
            Lifetime: describeLifetime(app, sample),
            'Leak scan': chain && `${STATES[capture.isLost(sample) ? chain.state : 0]}: ${formatChain(chain.text)}`,
            Process: facts.processes.length > 1 && capture.processName(facts.threads[thread].process),
            Thread: capture.threadName(thread),
            'Freed by':
                freer >= 0 &&
                `${capture.threadName(freer)}${freer === thread ? ', the same thread' : ', another thread'}`,
            Task: facts.texts[samples.tasks[sample]],
            Inside:
                span >= 0 &&
                button(
                    {class: 'link', 'data-key': 'inside'},
                    () => app.reveal({what: 'call', index: span}),
                    shortCode(capture.functionOf(span).name),
                ),
        }),
        element(
            'div',
            {class: 'actions'},
            button({}, () => app.zoomTo(lifetime), 'Zoom to its lifetime'),
            button({}, highlightBy('site', samples.sites[sample]), 'Highlight its site'),
            type && button({}, highlightBy('type', samples.types[sample]), 'Highlight its type'),
        ),
        section('Backtrace', backtraceOf(app, sample)),
    ];
}
