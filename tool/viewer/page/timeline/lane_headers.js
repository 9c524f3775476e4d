// The buttons that name and fold the lanes. Only those in view exist, and each stays in view while its lane is.
/** @import {App} from '../app.js' */
/** @import {Lane} from './lanes.js' */
import {button, byId, element} from '../dom.js';
import {clamp} from '../sorted.js';
import {counted} from '../format.js';
import {HEADER_HEIGHT} from './lanes.js';

export class LaneHeaders {
    /** @type {Map<number, HTMLElement>} by thread */
    shown = new Map();

    /** @param {App} app */
    constructor(app) {
        this.app = app;
    }

    /** @param {Lane} lane */
    make({thread, startsProcess}) {
        const {capture} = this.app;
        const {process} = capture.facts.threads[thread];
        const [processName, threadName] = [capture.processName(process), capture.threadName(thread)];
        const [firstSpan] = capture.spans.level(thread, 0);
        const isInferred = capture.spans.depthOf(thread) > 0 && capture.functionOf(firstSpan).kind === 'inferred';
        return button(
            {
                class: startsProcess ? 'lane first' : 'lane',
                title: `${processName}: ${capture.facts.processes[process].ending}`,
            },
            () => this.app.toggleLane(thread),
            element('b', {}, processName),
            threadName !== processName && element('span', {}, `thread ${threadName}`),
            element('small'),
            isInferred && element('small', {}, '~calls are inferred from the backtraces'),
        );
    }

    /** @param {number} scroll @param {number} height */
    place(scroll, height) {
        const lanes = this.app.lanes().between(scroll, scroll + height);
        for (const [thread, header] of this.shown) {
            if (!lanes.some(lane => lane.thread === thread)) {
                header.remove();
                this.shown.delete(thread);
            }
        }
        /** @type {HTMLElement | null} */
        let next = null;
        for (const lane of lanes.reverse()) {
            /** @type {HTMLElement} */
            const header = this.shown.get(lane.thread) ?? byId('lane-headers').insertBefore(this.make(lane), next);
            const count = /** @type {HTMLElement} */ (header.querySelector('small'));
            const countText = counted(lane.marks.length, this.app.isSampled ? 'sample' : 'allocation');
            if (count.textContent !== countText) count.textContent = countText;
            if (header.ariaExpanded !== String(!lane.isFolded)) header.ariaExpanded = String(!lane.isFolded);
            header.style.transform = `translateY(${clamp(scroll, lane.top, lane.top + lane.height - HEADER_HEIGHT) - scroll}px)`;
            this.shown.set(lane.thread, (next = header));
        }
    }
}
