// Records real programs, writes their pages, and drives one tab of one browser through them.
import assert from 'node:assert/strict';
import {execFileSync, spawnSync} from 'node:child_process';
import {existsSync, mkdtempSync, rmSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {basename, extname, join, resolve} from 'node:path';
import {it} from 'node:test';
import {fileURLToPath, pathToFileURL} from 'node:url';
import {launchChromium} from './chromium.js';
import {launchFirefox} from './firefox.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const BUILD = resolve(process.env.TEST_BUILD ?? join(ROOT, 'build'));
const TIME_LIMIT = 120000;
export const COMMAND = join(BUILD, 'spall-alloc');
export const folder = mkdtempSync(join(tmpdir(), 'spall-alloc-view-'));
export const OPTIONS = {
    cwd: folder,
    env: Object.fromEntries(
        Object.entries(process.env).filter(([name]) => !/^(SPALL_ALLOC_|DEBUGINFOD_|LD_PRELOAD)/.test(name)),
    ),
    encoding: 'utf8',
    stdio: 'pipe',
    timeout: TIME_LIMIT,
    killSignal: 'SIGKILL',
};
const RECORDINGS = {
    game: ['examples/game_loop.c', ['--rate=1']],
    exact: ['tests/programs/viewed.c', ['--rate=1'], '4000'],
    bytes: ['tests/programs/viewed.c', ['--rate=16KiB'], '4000'],
    calls: ['tests/programs/viewed.c', ['--rate=0.05'], '4000'],
    none: ['tests/programs/viewed.c', ['--rate=0'], '10'],
    empty: [null, ['--rate=0']],
    killed: ['tests/programs/viewed.c', ['--rate=1'], '10', 'kill'],
    ring: ['tests/programs/viewed.c', ['--rate=1', '--ring=1MiB'], '60000'],
    large: ['tests/programs/viewed.c', ['--rate=1'], '30000'],
    full: ['tests/programs/viewed.c', ['--rate=1', '--max-size=1MiB'], '200000'],
    gauged: ['examples/game_loop.c', ['--rate=1', '--allocator=jemalloc']],
    store: ['tests/programs/viewed_store.cpp', ['--rate=1', '--leaks']],
    deep: ['bench/workloads/forest.c', ['--rate=1'], '3000', '3000'],
};
const MESSAGES = {
    killed: [/SIGKILL/],
    ring: [/the ring/],
    empty: [/is empty/],
    store: [/lost: /, /from make_list/, /the leak scan read/],
    full: [/stopped at the size limit/, /could not be recorded/, /which was full/],
};

/** In Firefox, Playwright can neither change the colour scheme nor double-click, and damaged data is logged. */
const NOT_IN_FIREFOX = /the theme follows|a double-click|a damaged page/;

let browser;
let loads = 0;
const errors = [];
export let page;

export async function start() {
    browser = await (process.env.TEST_FIREFOX ? launchFirefox() : launchChromium());
    page = await browser.newPage({viewport: {width: 1280, height: 800}, colorScheme: 'light', reducedMotion: 'reduce'});
    page.setDefaultTimeout(TIME_LIMIT / 4);
    page.on('pageerror', error => errors.push(error.stack));
    page.on('console', message => errors.push(message.text()));
    page.on('request', request => /^(file|data):/.test(request.url()) || errors.push(`it asked for ${request.url()}`));
}

export async function stop() {
    await browser?.close();
    if (!process.env.TEST_KEEP_FILES) rmSync(folder, {recursive: true});
}

/** A test that also fails on any error, message or request of the page. */
export function test(name, body) {
    it(name, {timeout: TIME_LIMIT, skip: !!process.env.TEST_FIREFOX && NOT_IN_FIREFOX.test(name)}, async () => {
        errors.length = 0;
        await body();
        assert.deepEqual(errors, []);
    });
}

export function command(...words) {
    return execFileSync(COMMAND, words, OPTIONS);
}

export function json(...words) {
    return JSON.parse(command(...words, '--json'));
}

/** Runs the command that the panel offers, as a user would paste it into a shell. */
export async function shownCommand() {
    const line = `${await page.textContent('#tab .command')} --json`;
    const env = {...OPTIONS.env, PATH: `${BUILD}:${OPTIONS.env.PATH}`};
    return {line, ...JSON.parse(execFileSync('sh', ['-c', line], {...OPTIONS, env}))};
}

/** The table has the rows of the command under it. Returns how many. */
export async function assertRows() {
    const {line, rows} = await shownCommand();
    await page.evaluate(() => document.querySelector('#tab [data-key="more"]')?.click());
    const order = (a, b) => a.name.localeCompare(b.name) || a.bytes - b.bytes;
    const shown = (await figures('#tab .row')).sort(order);
    const nameOf = ({name, size}) => (size === undefined ? name : `${size.toLocaleString('en-US')} B`);
    const reported = rows.map(row => ({...row, name: nameOf(row)})).sort(order);
    assert.deepEqual(
        shown.map(nameOf),
        reported.map(row => row.name),
        line,
    );
    shown.forEach((row, i) => assertSameFigures(row, reported[i], line));
    return shown.length;
}

export async function keys(...names) {
    for (const name of names) await page.keyboard.press(name);
    await drawn();
}

/** The tooltip of a chart, at a share of its width. */
export async function tooltipOf(selector, share = 0.5) {
    const {x, y, width, height} = await page.locator(selector).boundingBox();
    await page.mouse.move(x + share * width, y + height - 6);
    await page.mouse.move(x + share * width, y + height - 5);
    return page.textContent('#tooltip');
}

/** The labels of the calls in the last frame, as they were drawn. */
export function labels() {
    return page.evaluate(() => {
        const {context} = window.timeline.flames.surface;
        const texts = [];
        context.fillText = text => texts.push(text);
        window.timeline.draw();
        delete context.fillText;
        return texts;
    });
}

export function build(source, isTraced = true) {
    const program = join(folder, basename(source, extname(source)) + (isTraced ? '' : '-plain'));
    const flags = [
        '-O2',
        '-g',
        '-w',
        '-finstrument-functions-exclude-file-list=/c++/',
        '-pthread',
        `-I${ROOT}/include`,
        `-L${BUILD}`,
        '-lspall-alloc',
        `-Wl,-rpath,${BUILD}`,
    ];
    if (!existsSync(program))
        execFileSync(
            source.endsWith('.cpp') ? 'g++' : 'gcc',
            [join(ROOT, source), ...flags, ...(isTraced ? ['-finstrument-functions'] : []), '-o', program],
            OPTIONS,
        );
    return program;
}

/** Fails unless the only messages are the summary line and the recording's entry in MESSAGES. */
export function record(name, flags, ...program) {
    const words = ['run', '--no-export', '--seed=1', '-o', `${name}.spall`, ...flags, '--', ...program];
    const {stderr} = spawnSync(COMMAND, words, OPTIONS);
    const messages = stderr.split('\n').filter(line => line && !/^spall-alloc: recorded /.test(line));
    const expected = MESSAGES[name] ?? [];
    assert.ok(messages.length === expected.length && expected.every((pattern, i) => pattern.test(messages[i])), stderr);
    return `${name}.capture`;
}

/** The capture of one of RECORDINGS, which is recorded on first use. */
export function capture(name) {
    if (existsSync(join(folder, `${name}.capture`))) return `${name}.capture`;
    const [source, flags, ...words] = RECORDINGS[name];
    return record(name, flags, source ? build(source) : 'true', ...words);
}

export async function load(file, fragment = '') {
    // A new query makes the browser load it afresh.
    await page.goto(`${pathToFileURL(join(folder, file))}?${++loads}#${fragment}`);
}

/** Goes to a fragment or, without one, back. Playwright's own ways wait in vain for a load in Firefox. */
export function navigate(fragment) {
    return page.evaluate(
        hash =>
            new Promise(resolve => {
                addEventListener('popstate', () => resolve(), {once: true});
                if (hash) location.hash = hash;
                else history.back();
            }),
        fragment,
    );
}

/** A load is most of what a test costs, so a page that is already open is only sent to the fragment. */
export async function open(name, fragment = '', flags = []) {
    const file = `${[name, ...flags].join('')}.html`;
    if (!existsSync(join(folder, file))) command('view', capture(name), '-o', file, ...flags);
    const [shown] = page.url().split('#');
    if (shown.startsWith(`${pathToFileURL(join(folder, file))}?`)) await navigate(`${fragment}&visit=${++loads}`);
    else await load(file, fragment);
    await started();
    return file;
}

export async function started() {
    await page.evaluate(async () => {
        while (!window.timeline?.app && !document.querySelector('#loading')?.textContent.includes('cannot'))
            await new Promise(requestAnimationFrame);
        document.activeElement.blur();
    });
    await drawn();
}

export function drawn() {
    return page.evaluate(() => new Promise(requestAnimationFrame));
}

export function state() {
    return page.evaluate(() => window.timeline.app.state);
}

/** Clicks the element of the panel that has this text. */
export async function press(text, within = '#panel') {
    await page.locator(within).getByText(text, {exact: true}).first().dispatchEvent('click');
    await drawn();
}

/** The list of facts in the Details tab. */
export function facts() {
    return page.$$eval('#tab dt', terms =>
        Object.fromEntries(terms.map(term => [term.textContent, term.nextSibling.textContent])),
    );
}

/** The figures of the tiles or the rows, in the form of `report --json`, from the tooltips that spell them out. */
export async function figures(selector) {
    const shown = await page.$$eval(selector, all =>
        all.map(each => [each.dataset.key ?? each.querySelector('code').title, each.title]),
    );
    return shown.map(([name, title]) => {
        const [bytes, count, [samples]] = title
            .replaceAll(',', '')
            .replaceAll('95%', '')
            .split('\n')
            .slice(-3)
            .map(line => line.match(/\d+|\?/g).map(number => (number === '?' ? null : +number)));
        const interval = ([value, ...bounds]) => (bounds.length ? bounds : [value, value]);
        return {name, bytes: bytes[0], count: count[0], samples, bytes_ci: interval(bytes), count_ci: interval(count)};
    });
}

/** Each side has rounded its figures, and has added them up in its own order. */
export function assertSameFigures(shown, reported, what) {
    const list = ({bytes, count, bytes_ci, count_ci}) => [bytes, count, ...bytes_ci, ...count_ci];
    const isSame = list(shown).every((value, i) =>
        value === null || list(reported)[i] === null
            ? value === list(reported)[i]
            : Math.abs(value - list(reported)[i]) <= 1,
    );
    assert.ok(isSame && shown.samples === reported.samples, `${what}: ${JSON.stringify([shown, reported])}`);
}

/** Where a time and a row of the first lane are in the window, worked out from the view alone. */
export async function pointAt(time, row) {
    const {view} = await state();
    const box = await page.locator('#flames').boundingBox();
    return [box.x + ((time - view.from) / (view.to - view.from)) * box.width, box.y + 22 + row * 18 + 8];
}

/** The colour of a canvas at a point of the window, as #rrggbb. */
export function colourAt(id, [x, y]) {
    return page.evaluate(
        ([id, x, y]) => {
            const canvas = document.getElementById(id);
            const {left, top} = canvas.getBoundingClientRect();
            const copy = new OffscreenCanvas(1, 1).getContext('2d');
            copy.drawImage(canvas, -Math.round(x - left), -Math.round(y - top));
            return `#${[...copy.getImageData(0, 0, 1, 1).data.slice(0, 3)].map(part => part.toString(16).padStart(2, '0')).join('')}`;
        },
        [id, x, y],
    );
}

export function themeColour(name) {
    return page.evaluate(name => getComputedStyle(document.body).getPropertyValue(name), `--${name}`);
}

/** Drags across an element, between two fractions of its width. */
export async function drag(selector, from, to) {
    const {x, y, width, height} = await page.locator(selector).boundingBox();
    await page.mouse.move(x + from * width, y + 0.7 * height);
    await page.mouse.down();
    await page.mouse.move(x + to * width, y + 0.7 * height, {steps: 2});
    await page.mouse.up();
    await drawn();
}

/** The allocations of a capture as the Chrome export has them, with times in nanoseconds. */
export function allocations(name) {
    const {traceEvents} = JSON.parse(
        execFileSync(COMMAND, ['export', capture(name), '--format=chrome', '-o', '-'], {
            ...OPTIONS,
            maxBuffer: 1 << 28,
        }),
    );
    return traceEvents
        .filter(event => event.cat === 'alloc')
        .map(event => ({time: Math.round(event.ts * 1000), ...event.args}));
}
