// The page claims no more than the capture shows, and its C++ can be read.
import assert from 'node:assert/strict';
import {
    allocations,
    assertRows,
    assertSameFigures,
    capture,
    command,
    facts,
    figures,
    json,
    labels,
    open,
    page,
    press,
    shownCommand,
    test,
    tooltipOf,
} from './harness.js';

test("a capture that lacks events has report's wording, and shows no leak", async () => {
    for (const name of ['full', 'ring', 'killed', 'empty', 'game']) {
        const [sentence] = command('report', capture(name)).split('\n');
        assert.equal(/every allocation/.test(sentence), name === 'game', name);
        await open(name);
        const text = await page.textContent('#tab');
        assert.ok(text.includes(sentence), `${name}: ${text}`);
        if (name !== 'ring') assert.equal(/never freed/i.test(text), name === 'game', name);
    }
});

test('a reading has its time, and is dropped once the heap has moved on', async () => {
    const {peak_ns, totals} = json('report', capture('gauged'));
    await open('gauged', `view=${peak_ns - 10}-${peak_ns + 10}`);
    const text = await tooltipOf('#heap');
    assert.match(text, /live heap[\d.]+ MiB.*RSS(last )?read at [\d.]+ .?s/);
    const [, mebibytes] =
        /allocated(?:no reading|last read at [\d.]+ .?sunknown|read at [\d.]+ .?s([\d.]+) MiB)/.exec(text) ??
        assert.fail(text);
    assert.ok(!mebibytes || mebibytes * 2 ** 20 > 0.85 * totals.peak.bytes, text);
    assert.equal(await tooltipOf('#gauges'), text);
});

test("a window's page gives a cut call its whole length, and does not call itself the whole", async () => {
    await open('store', 'tab=functions');
    await press('frame(int)');
    const [took] = (await facts()).Took.split(',');
    const [{start_ns, total_ns}] = json('calls', capture('store'), '--slowest=frame').rows;
    const end = start_ns + total_ns;
    await open('store', 'search=frame', [`--from=${end - 5e7}ns`, `--to=${end - 4e7}ns`]);
    assert.deepEqual((await labels()).slice(2, 4), ['frame(int)', took]);
    await page.click('#next');
    assert.match(await page.textContent('#tab'), new RegExp(`beyond this page's window.*Took${took}`));
    await press('Allocations');
    assert.match(await page.textContent('#tab h2'), /^The window, /);
});

test('the shown command gives the same rows with other sites, in pools, and in mappings', async () => {
    for (const [flag, site] of [
        ['--alloc-fn=make_buffers', /^frame/],
        ['--no-fold', /allocator/],
    ]) {
        await open('store', 'tab=allocations', [flag]);
        assert.ok((await assertRows()) > 2);
        assert.ok((await figures('#tab .row')).some(({name}) => site.test(name)));
    }
    for (const [name, label] of [
        ['exact', 'pool arena'],
        ['exact', 'custom blocks'],
        ['bytes', 'mappings'],
    ]) {
        await open(name, 'tab=allocations');
        await page.selectOption('#memory', {label});
        assert.ok((await assertRows()) > 0);
    }
});

test('the shown command gives the same tree as either flame graph', async () => {
    const flatten = nodes => nodes.flatMap(node => [node, ...flatten(node.children ?? [])]);
    for (const shape of ['flames', 'callers']) {
        await open('store', `tab=allocations&shape=${shape}`);
        const {line, rows, total} = await shownCommand();
        const reported = flatten(rows);
        const titles = await page.$$eval('.flame-graph button', all => all.map(box => box.title.split('\n')[0]));
        const [all, ...boxes] = await figures('.flame-graph button');
        assertSameFigures(all, total, line);
        assert.ok(boxes.length > 8);
        boxes.forEach(({bytes, count}, i) =>
            assert.ok(
                reported.some(node => node.name === titles[i + 1] && node.bytes === bytes && node.count === count),
                `${line}: ${titles[i + 1]}`,
            ),
        );
    }
});

test('one block is not shown as a rate per second', async () => {
    const {time} = allocations('game').filter(({type}) => type === 'Tile')[300];
    await open('game', `view=${time - 10}-${time + 10}`);
    assert.match(await tooltipOf('#rate', 0.52), /total4\.00 KiB in 1 ns/);
});

test('long names keep the function and what differs, in the page and in the command', async () => {
    await open('store', 'tab=allocations&by=type');
    for (const selector of ['#tab .row code', '#heap-legend .key']) {
        const maps = (await page.locator(selector).allTextContents()).filter(name => name.includes('map<'));
        assert.deepEqual(maps.map(name => /vector<(\w+)>/.exec(name)?.[1]).sort(), ['double', 'int'], selector);
    }
    await press('site', '[aria-label="Group by"]');
    assert.match(await page.textContent('#tab .row:has-text("make_list")'), /viewed_store.cpp:\d+Entry/);
    await press('Functions');
    const texts = [
        (await page.locator('#tab .row code').allTextContents()).join('\n'),
        command('calls', capture('store'), '--top=0'),
    ];
    for (const text of texts) {
        const names = text.match(/\S*Store<\w+>::remember_measurement.*/g);
        assert.ok(names.length === 2 && names.every(name => name.length < 130), text);
    }
    assert.deepEqual(await page.locator('#tab th').allTextContents(), [
        'function',
        'calls',
        'total',
        'self',
        'median',
        'p99',
        'max',
        'bytes',
    ]);
    assert.match(await page.textContent('#tab .row:has-text("make_buffers")'), /viewed_store.cpp:\d+23.*977 KiB$/);
    assert.ok(await page.$eval('#tab', tab => tab.scrollWidth <= tab.clientWidth));
});

test('a backtrace starts at the site, and its folded frames unfold', async () => {
    await open('store', 'tab=allocations&by=type');
    await page.click('#tab .row:has-text("map<")');
    assert.match(await page.textContent('#tab .more'), /^[^ ]*remember_measurement.*main/);
    await press('Inspect the largest');
    const count = () => page.locator('#tab .frame').count();
    const before = await count();
    assert.match(await page.textContent('#tab .frame'), /remember_measurement/);
    await page.click('#tab .folded button');
    assert.ok(before <= 4 && (await count()) > before + 3);
});
