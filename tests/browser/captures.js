// Captures that are odd, incomplete or still growing.
import assert from 'node:assert/strict';
import {execFileSync, spawn} from 'node:child_process';
import {once} from 'node:events';
import {readFileSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {
    COMMAND,
    OPTIONS,
    assertSameFigures,
    build,
    capture,
    drawn,
    facts,
    figures,
    folder,
    json,
    load,
    open,
    page,
    press,
    record,
    test,
} from './harness.js';

const MARKUP = '</script><img src=x onerror="document.title=\'ran\'"><!--\\xff';

async function assertSummary(name) {
    const {totals} = json('report', capture(name));
    for (const tile of await figures('.tile'))
        assertSameFigures(tile, totals[tile.name === 'survived' ? 'live' : tile.name], tile.name);
}

test('names stay text, and a block knows the thread that freed it', async () => {
    await open('exact', 'tab=allocations&by=type');
    await page.click('#tab .row:has-text("type <")');
    await press('Inspect the largest');
    const shown = await facts();
    const inside = await page.getAttribute('[data-key="inside"] code', 'title');
    assert.deepEqual([shown.Type, inside], [`type ${MARKUP}`, `scope ${MARKUP}`]);
    assert.match(shown['Freed by'], /^<b>eater<\/b> \(\d+\), another thread$/);
    assert.match(await page.textContent('#heap-legend'), /type </);
    assert.deepEqual([await page.locator('img').count(), await page.title()], [0, 'exact.capture – spall-alloc']);
});

test('threads are grouped by process, and fold', async () => {
    await open('exact');
    const lanes = await page.$$eval('.lane', all =>
        all.map(lane => [lane.querySelector('b').textContent, lane.className]),
    );
    const [parent, child] = json('info', capture('exact')).processes.map(({pid}) => `viewed (${pid})`);
    assert.deepEqual(lanes, [
        [parent, 'lane first'],
        [parent, 'lane'],
        [child, 'lane first'],
    ]);
    const top = async () => (await page.locator('.lane').last().boundingBox()).y;
    const before = await top();
    await page.click('.lane');
    await drawn();
    assert.ok((await top()) < before);
    assert.equal(await page.getAttribute('.lane', 'aria-expanded'), 'false');
});

test("the gauges are the capture's, and their chart folds", async () => {
    const reading = json('report', capture('gauged')).memory.readings.findLast(({resident}) => resident);
    await open('gauged', `view=${reading.time_ns - 20}-${reading.time_ns}`);
    const chart = await page.locator('#gauges').boundingBox();
    const shown = await page.evaluate(
        time =>
            Object.fromEntries(
                window.timeline.app.capture.gauges.map(({name, sums}) => [
                    name.toLowerCase(),
                    sums.totals[sums.times.findLastIndex(each => each <= time) + 1],
                ]),
            ),
        reading.time_ns,
    );
    assert.deepEqual({...shown, time_ns: reading.time_ns}, reading);
    await page.mouse.move(chart.x + chart.width / 2, chart.y + chart.height - 5);
    assert.match(await page.textContent('#tooltip'), /RSS.*allocated.*active.*resident.*retained/);
    const room = async () => (await page.locator('#threads').boundingBox()).height;
    const before = await room();
    await page.click('#gauge-legend .title');
    assert.ok(!(await page.isVisible('#gauges')) && (await room()) > before);
    await page.click('#gauge-legend .title');
    assert.ok(await page.isVisible('#gauges'));
});

test('a long time with no reading is unknown, and not the last value', async () => {
    const env = {...OPTIONS.env, LD_PRELOAD: join(COMMAND, '../libspall-alloc.so'), SPALL_ALLOC_OUTPUT: 'gap'};
    execFileSync('sleep', ['0.8'], {...OPTIONS, env});
    const [gap] = json('report', 'gap.capture').memory.gaps.slice(-1);
    for (const [from, expected] of [
        [gap.from_ns - 2e6, /RSSread at [\d.]+ .?s[\d.]+ .iB/],
        [gap.from_ns + 1e6, /RSSlast read at [\d.]+ .?sunknown/],
    ]) {
        await open('gap', `view=${from}-${from + 1e6}`);
        const chart = await page.locator('#gauges').boundingBox();
        await page.mouse.move(chart.x + chart.width / 2, chart.y + chart.height - 5 - (from > gap.from_ns));
        assert.match(await page.textContent('#tooltip'), expected);
    }
});

test('an incomplete capture has a banner with its warnings, and a sound one has none', async () => {
    await open('killed');
    const {complete, warnings} = json('report', capture('killed'));
    assert.ok(!complete && warnings.length > 0);
    assert.equal(await page.textContent('#banner .warning b'), 'The capture is incomplete');
    assert.deepEqual(await page.locator('#banner .warning li').allTextContents(), warnings);
    await open('game');
    assert.equal(await page.locator('#banner .warning').count(), 0);
});

test('a program that was not instrumented has inferred calls, and a note', async () => {
    record('plain', ['--rate=1'], build('bench/workloads/forest.c', false), '500', '500');
    await open('plain', 'search=main');
    assert.match(await page.textContent('#banner .note'), /no calls were traced/);
    await page.click('#next');
    assert.match(await page.textContent('#tab'), /^~main.*was not traced.*Seen for/);
});

test('a capture with nothing in it opens, on every tab', async () => {
    await open('empty');
    assert.ok(await page.isVisible('#no-threads'));
    for (const key of ['2', '3', '4', 'p', 'ArrowDown', '.', 'r', 'f', 'w', 'n']) await page.keyboard.press(key);
    await press('flame graph');
    assert.match(await page.textContent('#tab'), /no such block/i);
});

test('a capture that is still being written opens', async () => {
    const words = [
        'run',
        '--rate=1',
        '--no-export',
        '-o',
        'running.spall',
        '--',
        build('tests/programs/viewed.c'),
        '100',
        'wait',
    ];
    const program = spawn(COMMAND, words, OPTIONS);
    try {
        await once(program.stdout, 'data');
        await open('running');
        await assertSummary('running');
        assert.match(await page.textContent('#banner'), /still/);
        assert.match(await page.textContent('.tile[data-key="survived"]'), /^Not freed/);
    } finally {
        program.stdin.end();
        await once(program, 'exit');
    }
});

test('a damaged page says so', async () => {
    const whole = readFileSync(join(folder, await open('game')), 'latin1');
    const at = whole.indexOf('octet-stream') + 2000;
    writeFileSync(join(folder, 'damaged.html'), whole.slice(0, at) + whole.slice(at + 400), 'latin1');
    await load('damaged.html');
    await page.waitForSelector('#loading:has-text("may be damaged")');
});
