// Filters, callers, slow calls and leaks.
import assert from 'node:assert/strict';
import {execFileSync} from 'node:child_process';
import {
    OPTIONS,
    assertRows,
    assertSameFigures,
    capture,
    command,
    drawn,
    facts,
    figures,
    json,
    keys,
    labels,
    open,
    page,
    press,
    record,
    shownCommand,
    state,
    test,
    tooltipOf,
} from './harness.js';

const chips = () => page.$$eval('.chip', all => all.map(chip => chip.dataset.key));
const groupBy = grouping => press(grouping, '[aria-label="Group by"]');
const clickRow = () => page.locator('#tab .row').first().dispatchEvent('click');

async function openSlowFrame() {
    await open('store', 'tab=functions');
    await press('frame(int)');
    return json('calls', capture('store'), '--slowest=frame');
}

test('filters combine, every part obeys them, and each can be removed', async () => {
    await open('bytes', 'tab=allocations&by=type');
    await press('Text', 'tbody');
    for (const grouping of ['process', 'thread', 'site', 'size']) {
        await groupBy(grouping);
        assert.ok((await assertRows()) > 0);
        await clickRow();
    }
    await press('Filter to these');
    await press('At the peak');
    assert.equal(await assertRows(), 1);
    assert.deepEqual(await chips(), ['type', 'process', 'thread', 'site', 'size']);
    assert.equal(await page.locator('.lane').count(), 1);
    await page.click('.chip[data-key="size"]');
    await drawn();
    assert.ok((await assertRows()) > 1);
    assert.deepEqual(await page.locator('#heap-legend .key').allTextContents(), ['Text']);
    assert.doesNotMatch(await tooltipOf('#heap', 0.9), /Node/);
    const {totals} = await shownCommand();
    await press('Summary');
    assertSameFigures((await figures('.tile'))[0], totals.allocated, 'the summary');
    await keys('Escape', 'Escape', 'Escape', 'Escape');
    assert.deepEqual(await chips(), []);
});

test("a call's row opens with the same blocks, which can be seen by type, and by function", async () => {
    await openSlowFrame();
    const countOf = async selector =>
        (await figures(`${selector} .row`)).find(({name}) => name === 'make_buffers(int)').count;
    assert.equal(await countOf('[aria-label="What it allocated"]'), 200);
    await press('make_buffers(int)', '[aria-label="What it allocated"]');
    assert.deepEqual([await countOf('#tab'), await chips()], [200, ['time', 'thread']]);
    await keys('Escape');
    await groupBy('type');
    assert.ok((await assertRows()) > 1);
    await press('Functions');
    const shown = await page.$$eval('#tab .row', all =>
        all.map(row => [row.querySelector('code').title, +row.cells[1].textContent]),
    );
    const {rows} = await shownCommand();
    assert.deepEqual(
        shown,
        rows.filter(({name}) => !name.startsWith('[')).map(({name, calls}) => [name, calls]),
    );
    await press('Allocations');
    await page.click('.chip[data-key="thread"]');
    await groupBy('site');
    assert.equal(await countOf('#tab'), 800);
});

test('a site has all its callers, as a tree and as a flame graph', async () => {
    await open('store', 'tab=allocations');
    await clickRow();
    const forks = await page.locator('#tab .more > td > div > ol > li > details > summary').allTextContents();
    assert.deepEqual(
        forks.map(text => /^\d+%/.exec(text)[0]),
        ['60%', '22%', '18%'],
    );
    assert.match(forks[1], /frame\(int\)/);
    await page.click('#tab summary:has-text("22%")');
    assert.match(await page.textContent('#tab details:has-text("22%") ol'), /^main/);
    await page.click('#tab summary:has-text("18%")');
    assert.doesNotMatch(await page.textContent('#tab details:has-text("18%")'), /invoke/);
    await page.click('#tab details:has-text("18%") .folded button');
    assert.match(await page.textContent('#tab details:has-text("18%")'), /invoke/);
    await press('Graph the callers');
    const box = '.flame-graph [title^="frame(int)\\a "]';
    assert.equal((await figures(box))[0].count, 220);
    await page.click(box);
    assert.match(await page.textContent('#highlighted-legend'), /frame\(int\)220 blocks/);
});

test('a slow call says what it waited for, and stands beside the median call', async () => {
    const {rows, median} = await openSlowFrame();
    const words = (await facts())['What it did'];
    assert.match(words, /blocked.* page faults/);
    assert.ok(command('calls', capture('store'), '--slowest=frame').includes(words.replaceAll('µ', 'u')));
    assert.ok((await labels()).some(label => label.includes('blocked')));
    assert.match(await page.textContent('[aria-label="Self time, against the median"]'), /stall\(\).*1 call–/);
    assert.match(
        await page.textContent('[aria-label="Bytes, against the median"] .row'),
        /make_buffers.*200 blocks.*1 block$/,
    );
    await press('Go to the median call');
    const extent = await page.evaluate(() => window.timeline.app.extentOf(window.timeline.app.state.pick));
    assert.ok(extent.to - extent.from === median.total_ns && median.total_ns < rows[0].total_ns);
});

test("a click on a function's histogram goes to such a call, and another to the next", async () => {
    await openSlowFrame();
    const counts = await page.$$eval('.histogram button', all => all.map(bar => parseInt(bar.title)));
    assert.equal(
        counts.reduce((sum, count) => sum + count),
        21,
    );
    const bar = `[data-key="bar ${counts.indexOf(Math.max(...counts))}"]`;
    await page.click(bar);
    const {pick} = await state();
    assert.equal(await page.getAttribute(bar, 'aria-pressed'), 'true');
    await page.click(bar);
    assert.notDeepEqual((await state()).pick, pick);
    assert.equal(await page.textContent('#tab h2'), 'frame(int)');
});

test('a histogram obeys the range and the filter by thread', async () => {
    const total = () => page.$$eval('.histogram button', all => all.reduce((sum, bar) => sum + parseInt(bar.title), 0));
    await openSlowFrame();
    await press('Select its range');
    await press('Details');
    assert.equal(await total(), 1);
    await press('make_buffers(int)', '[aria-label="What it allocated"]');
    await page.click('.chip[data-key="time"]');
    await press('Functions');
    await press('make_buffers(int)');
    assert.equal(await total(), 22);
    assert.match(await page.textContent('#tab'), /The filters leave out 1 call\./);
});

test('a site without a name lists first the caller with the most bytes', async () => {
    const source = `#include <stdlib.h>
        void *volatile kept;
        static void unnamed(int size) { kept = malloc(size); }
        void minor(void) { unnamed(10); }
        void major(void) { unnamed(900000); }
        int main(void) { minor(); major(); }`;
    execFileSync('gcc', ['-xc', '-', '-rdynamic', '-s', '-o', 'stripped'], {...OPTIONS, input: source});
    record('stripped', ['--rate=1'], './stripped');
    await open('stripped', 'tab=allocations');
    assert.match(await page.textContent('#tab .row'), /<\smajor, minor/);
    await groupBy('size');
    await press('10 B', 'tbody');
    await groupBy('site');
    assert.match(await page.textContent('#tab .row'), /<\sminor\d/);
});

test("lost blocks and holders are report's", async () => {
    await open('store');
    await page.click('[aria-label="Lost"] .row');
    assert.deepEqual([await assertRows(), (await figures('#tab .row'))[0].count], [1, 30]);
    await press('Inspect the largest');
    assert.match((await facts())['Leak scan'], /^lost (in)?directly/);
    await open('store', 'tab=allocations');
    await groupBy('holder');
    assert.ok((await assertRows()) > 1);
    await press('cache', 'tbody');
    assert.match(await page.textContent('#tab .chains'), /cache -> Entry/);
    await groupBy('site');
    assert.deepEqual(
        (await figures('#tab .row')).map(({count}) => count),
        [50],
    );
});
