// The buttons that name and fold the lanes. Only those in view exist, and each stays in view while its lane is.
/** @import {App} from '../app.js' */
/** @import {Lane} from './lanes.js' */
import {button, byId, element} from '../dom.js';
import {clamp} from '../sorted.js';
import {counted, formatBytes, formatRange} from '../format.js';
import {HEADER_HEIGHT} from './lanes.js';

export class LaneHeaders {
    /** @type {Map<number, HTMLElement>} by thread */
    shown = new Map();

    /** @param {App} app */
    constructor(app) {
        this.app = app;
        /** That whose figures the headers show. */
        this.heap = app.heap();
    }

    /** @param {Lane} lane */
    make({thread, startsProcess, bytes, marks}) {
        const {capture} = this.app;
        const {process} = capture.facts.threads[thread];
        const [processName, threadName] = [capture.processName(process), capture.threadName(thread)];
        const [firstSpan] = capture.spans.level(thread, 0);
        const isInferred = capture.spans.depthOf(thread) > 0 && capture.functionOf(firstSpan).kind === 'inferred';
        const {start, end, ending, words} = capture.facts.processes[process];
        const {isSampled} = this.app;
        const facts = [
            `${isSampled && bytes ? '~' : ''}${formatBytes(bytes)} in ${counted(marks.length, isSampled ? 'sample' : 'allocation')}`,
            startsProcess && capture.facts.processes.length > 1 && `ran from ${formatRange({from: start, to: end})}`,
        ];
        return button(
            {
                class: startsProcess ? 'lane first' : 'lane',
                title: `${processName}: ${ending}`,
            },
            () => this.app.toggleLane(thread),
            element('b', {}, processName),
            words && element('code', {}, words),
            threadName !== processName && element('span', {}, `thread ${threadName}`),
            element('small', {}, facts.filter(Boolean).join(', ')),
            isInferred && element('small', {}, '~calls are inferred from the backtraces'),
        );
    }

    /** @param {number} scroll @param {number} height */
    place(scroll, height) {
        const lanes = this.app.lanes().between(scroll, scroll + height);
        const isStale = this.heap !== this.app.heap();
        this.heap = this.app.heap();
        for (const [thread, header] of this.shown) {
            if (isStale || !lanes.some(lane => lane.thread === thread)) {
                header.remove();
                this.shown.delete(thread);
            }
        }
        /** @type {HTMLElement | null} */
        let next = null;
        for (const lane of lanes.reverse()) {
            /** @type {HTMLElement} */
            const header = this.shown.get(lane.thread) ?? byId('lane-headers').insertBefore(this.make(lane), next);
            if (header.ariaExpanded !== String(!lane.isFolded)) header.ariaExpanded = String(!lane.isFolded);
            header.style.transform = `translateY(${clamp(scroll, lane.top, lane.top + lane.height - HEADER_HEIGHT) - scroll}px)`;
            this.shown.set(lane.thread, (next = header));
        }
    }
}
