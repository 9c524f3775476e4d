// The page's figures are those of `report` and `calls`.
import assert from 'node:assert/strict';
import {statSync} from 'node:fs';
import {join} from 'node:path';
import {
    allocations,
    assertRows,
    assertSameFigures,
    capture,
    drag,
    facts,
    figures,
    folder,
    json,
    open,
    page,
    press,
    state,
    test,
} from './harness.js';

async function tiles() {
    return Object.fromEntries((await figures('#tab .tile')).map(tile => [tile.name, tile]));
}

async function assertTiles(name, {from, to}) {
    const end = to === undefined ? [] : [`--to=${to}ns`];
    const {totals} = json('report', capture(name), `--from=${from}ns`, ...end);
    const live = json('report', capture(name), '--metric=live', ...end).total;
    const shown = await tiles();
    for (const [metric, reported] of Object.entries({...totals, survived: totals.live, live}))
        assertSameFigures(shown[metric], reported, metric);
}

/** From inside the first stretch of work to inside the last, however long each took. */
function middleOf(name) {
    const times = allocations(name).map(({time}) => time);
    return {from: times[Math.floor(times.length / 4)], to: times[Math.floor((3 * times.length) / 4)]};
}

for (const name of ['exact', 'bytes', 'calls']) {
    test(`the figures of a range are report's, when the sampling is ${name}`, async () => {
        await open(name, 'tab=allocations');
        await assertTiles(name, {from: 0});
        const range = middleOf(name);
        await open(name, `tab=allocations&range=${range.from}-${range.to}`);
        await assertTiles(name, range);
        let rowCount = 0;
        for (const [metric, by] of [
            ['Allocated', 'site'],
            ['Survived it', 'type'],
            ['Live at its end', 'site'],
            ['At the peak', 'thread'],
            ['Freed within 1 ms', 'process'],
        ]) {
            await press(metric);
            await press(by, '[aria-label="Group by"]');
            rowCount += await assertRows();
        }
        assert.ok(rowCount >= 4);
    });
}

test('a dragged range has the figures of its times', async () => {
    await open('bytes');
    const {view} = await state();
    await drag('#heap', 0.7, 0.3);
    const {range} = await state();
    assert.ok(Math.abs(range.from / view.to - 0.3) < 0.01 && Math.abs(range.to / view.to - 0.7) < 0.01);
    await assertTiles('bytes', range);
    await drag('#rate', 0.7, 0.9);
    const longer = (await state()).range;
    assert.ok(longer.from === range.from && Math.abs(longer.to / view.to - 0.9) < 0.01);
});

test('a page of a window has the figures of that window', async () => {
    const range = middleOf('bytes');
    await open('bytes', 'tab=allocations', [`--from=${range.from}ns`, `--to=${range.to}ns`]);
    assert.deepEqual((await state()).view, range);
    await assertTiles('bytes', range);
});

test('a rate of 0 bounds nothing', async () => {
    await open('none', 'tab=allocations');
    await assertTiles('none', {from: 0});
    assert.equal((await tiles()).allocated.bytes_ci[1], null);
});

test('each pool and the mappings are kept apart from the heap', async () => {
    const report = json('report', capture('exact'), '--by=type');
    await open('exact', 'tab=allocations&by=type');
    for (const [label, {totals, rows}] of [
        ['custom blocks', report.custom],
        ['pool arena', report.pools[0]],
        ['heap', report],
    ]) {
        await page.selectOption('#memory', {label});
        assertSameFigures((await tiles()).peak, totals.peak, label);
        assert.deepEqual(
            (await figures('#tab .row')).map(row => row.name),
            rows.map(row => row.name),
        );
    }
    await open('bytes', 'tab=allocations');
    await page.selectOption('#memory', {label: 'mappings'});
    const {totals} = json('report', capture('bytes')).mappings;
    for (const metric of ['allocated', 'peak', 'live'])
        assertSameFigures((await tiles())[metric], totals[metric], metric);
    assert.ok(totals.allocated.bytes - totals.live.bytes >= 1 << 20);
});

test("a ring's page starts with its window, and counts older blocks only as live", async () => {
    const {kept_from_ns} = json('info', capture('ring'));
    await open('ring', 'tab=allocations');
    assert.ok(kept_from_ns > 0 && (await state()).view.from === kept_from_ns);
    await assertTiles('ring', {from: 0});
    await page.click('.tile[data-key="survived"]');
    await assertRows();
});

test('the table sorts by any column', async () => {
    await open('game', 'tab=allocations&by=type');
    const names = async () =>
        (await figures('#tab .row')).map(row => row.name).filter(name => /^(Tile|Particle|Score)$/.test(name));
    assert.deepEqual(await names(), ['Tile', 'Particle', 'Score']);
    await press('blocks', 'thead');
    assert.deepEqual(await names(), ['Particle', 'Tile', 'Score']);
    await press('blocks', 'thead');
    assert.deepEqual(await names(), ['Score', 'Tile', 'Particle']);
    await press('type', 'thead');
    assert.deepEqual(await names(), ['Particle', 'Score', 'Tile']);
    await press('bytes', 'thead');
    assert.deepEqual(await names(), ['Tile', 'Particle', 'Score']);
});

test('the flame graph sums each function with its callees', async () => {
    await open('game', 'tab=allocations&shape=flames');
    const branch = name => `.flame-graph [title^="${name}\\a "]`;
    for (const name of ['frame', 'load_level', 'spawn_particles'])
        assertSameFigures(
            (await figures(branch(name)))[0],
            json('report', capture('game'), `--function=${name}`).total,
            name,
        );
    await page.click(branch('spawn_particles'));
    assert.match(await page.textContent('#highlighted-legend'), /spawn_particles4,800 blocks/);
    assert.equal(
        (await page.locator(branch('spawn_particles')).boundingBox()).width,
        (await page.locator('.flame-graph').boundingBox()).width,
    );
    assert.equal(await page.locator(branch('load_level')).count(), 0);
});

test("a function's slowest call is the one that calls names", async () => {
    const [slowest] = json('calls', capture('game'), '--slowest=frame').rows;
    const median = json('calls', capture('game')).rows.find(row => row.name === 'frame').median_ns;
    await open('game', 'tab=functions');
    await press('frame');
    const shown = await facts();
    const [, ratio] = /, ([\d.,]+)× its median of/.exec(shown.Took);
    assert.ok(Math.abs(ratio.replaceAll(',', '') / (slowest.total_ns / median) - 1) <= 0.05, shown.Took);
    assert.equal(shown.Call, `#${slowest.index} of 120 (from #0), the slowest`);
    assert.match(shown.Allocated, new RegExp(` in ${slowest.count} blocks`));
    await press('Select its range');
    assert.deepEqual((await state()).range, {from: slowest.start_ns, to: slowest.start_ns + slowest.total_ns});
});

test('an abridged page keeps the longest calls and the true totals, and offers the rest', async () => {
    const file = await open('large', 'tab=allocations&by=type', ['--max-size=400KiB']);
    assert.ok(statSync(join(folder, file)).size <= 400 << 10);
    assert.match(
        await page.textContent('#banner'),
        /Abridged This page keeps the [\d,]+ of [\d,]+ spans that took .* or more, and [\d,]+ of 60,8\d\d samples, reweighted/,
    );
    assert.match(await page.textContent('#banner .command'), /--from \w+ --to \w+$/);
    const truth = json('report', capture('large'), '--by=type');
    // The draw varies with the blocks' lives. Three times a 95% interval is missed once in hundreds of millions.
    for (const row of [
        (await tiles()).allocated,
        ...(await figures('#tab .row')).filter(row => /Text|Node/.test(row.name)),
    ]) {
        const {bytes, samples} = truth.rows.find(({name}) => name === row.name) ?? truth.total;
        const reach = row.bytes_ci[1] - row.bytes;
        assert.ok(
            row.samples < samples / 2 && reach < 0.15 * bytes && Math.abs(row.bytes - bytes) < 3 * reach,
            JSON.stringify(row),
        );
    }
    await press('Functions');
    assert.match(await page.textContent('#tab .row:has-text("replace")'), /30,400/);
    await press('work');
    assert.match((await facts()).Caller, /^(main|consume)$/);
    const time = json('report', capture('large'), '--type=type *').peak_ns;
    await open('large', `view=${time - 100000}-${time}`, ['--max-size=400KiB']);
    const words = (await page.textContent('#banner .command')).split(' ').slice(1);
    assert.match(words.join(' '), /^view large.capture --from \w+ --to \w+$/);
    await open('large', '', [...words.slice(2), '--max-size=400KiB']);
    assert.doesNotMatch(await page.textContent('#banner'), /Abridged/);
});
