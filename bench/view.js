// Times the page of a large recording in headless Chromium, with no GPU: how long it takes to open, and to draw a
// frame at each zoom. Exits with 1 if either misses its target.   usage: view.js PAGE.html [DEVICE_PIXEL_RATIO]
/** @import {CDPSession, Page} from 'playwright-core' */
/** @import {Timeline} from '../tool/viewer/page/timeline/timeline.js' */
import {statSync} from 'node:fs';
import {pathToFileURL} from 'node:url';
import {launchChromium} from '../tests/browser/chromium.js';

const TARGETS = {spans: 2e6, samples: 2e5, openMilliseconds: 3000, frameMilliseconds: 16};
const VIEWPORT = {width: 1440, height: 900};
const OPENINGS = 5;
const WARM_UP_FRAMES = 5;
const FRAMES = 100;
const ZOOMS = [1, 4, 16, 64, 256, 1024, 4096, 16384, 65536, 1048576];

/** @typedef {Window & {timeline: Timeline}} PageWindow */

/** @param {number[]} values @param {number} share */
function quantile(values, share) {
    return [...values].sort((a, b) => a - b)[Math.ceil(share * values.length) - 1];
}

/**
 * From the start of the navigation until the first frame has been painted.
 * @param {Page} page @param {string} url
 */
async function timeOpening(page, url) {
    await page.goto('about:blank');
    await page.goto(url);
    await page.waitForFunction(() => Object.hasOwn(window, 'timeline'));
    return page.evaluate(async () => {
        await new Promise(resolve => requestAnimationFrame(() => setTimeout(resolve)));
        return performance.now();
    });
}

/**
 * Runs in the page. Moves the view in every frame, and returns the times between frames. The browser's
 * frame rate is not limited, so the times include everything: script, layout, painting and compositing.
 * @param {{zoom: number, frames: number, search: string}} options
 */
async function timeFrames({zoom, frames, search}) {
    const {app} = /** @type {PageWindow} */ (/** @type {unknown} */ (window)).timeline;
    const {from, to} = app.capture.facts;
    const width = (to - from) / zoom;
    const times = [];
    app.set({search});
    await new Promise(requestAnimationFrame);
    for (let frame = 0, last = performance.now(); frame < frames; frame++) {
        const start = from + (to - from - width) / 2 + (width * frame) / 200;
        app.set({view: {from: start, to: start + width * (1 - frame / 500)}});
        await new Promise(requestAnimationFrame);
        times.push(performance.now() - last);
        last = performance.now();
    }
    return times;
}

/**
 * The CPU time of all the browser's processes, in milliseconds. Unlike wall time, it hardly grows on a busy machine.
 * @param {CDPSession} session
 */
async function processorTime(session) {
    const {processInfo} = await session.send('SystemInfo.getProcessInfo');
    return processInfo.reduce((sum, {cpuTime}) => sum + 1000 * cpuTime, 0);
}

/** @param {string} title @param {string} figures @param {boolean} isMet */
function say(title, figures, isMet) {
    console.log(`  ${title.padEnd(28)}${figures.padEnd(56)}${isMet ? 'met' : 'MISSED'}`);
    process.exitCode ||= +!isMet;
}

const [path, ratio = '1'] = process.argv.slice(2);
const browser = await launchChromium(['--disable-frame-rate-limit', '--disable-gpu-vsync']);
try {
    const page = await browser.newPage({viewport: VIEWPORT, deviceScaleFactor: +ratio});
    const session = await browser.newBrowserCDPSession();
    const openings = [];
    for (let i = 0; i < OPENINGS; i++) openings.push(await timeOpening(page, pathToFileURL(path).href));
    const [spans, samples] = await page.evaluate(() => {
        const {capture} = /** @type {PageWindow} */ (/** @type {unknown} */ (window)).timeline.app;
        return [capture.spans.count, capture.samples.count];
    });
    console.log(`Chromium ${browser.version()}, ${VIEWPORT.width} by ${VIEWPORT.height} at ${ratio}x`);
    say(
        `a page of ${(statSync(path).size / 2 ** 20).toFixed(1)} MiB`,
        `${spans} spans, ${samples} samples`,
        spans >= TARGETS.spans && samples >= TARGETS.samples,
    );
    const opening = quantile(openings, 0.5);
    say(
        'opening',
        `median ${opening.toFixed(0)} ms, longest ${Math.max(...openings).toFixed(0)} ms`,
        opening <= TARGETS.openMilliseconds,
    );
    for (const [zoom, search] of /** @type {[number, string][]} */ ([
        ...ZOOMS.map(each => [each, '']),
        [1, 'e'],
        [256, 'e'],
    ])) {
        await page.evaluate(timeFrames, {zoom, frames: WARM_UP_FRAMES, search});
        const before = await processorTime(session);
        const times = await page.evaluate(timeFrames, {zoom, frames: FRAMES, search});
        const busy = ((await processorTime(session)) - before) / FRAMES;
        const slow = quantile(times, 0.95);
        say(
            `frame at ${zoom}x${search && ', searching'}`,
            `median ${quantile(times, 0.5).toFixed(1)} ms, 95th percentile ${slow.toFixed(1)} ms, ` +
                `CPU ${busy.toFixed(1)} ms`,
            slow <= TARGETS.frameMilliseconds,
        );
    }
} finally {
    await browser.close();
}
