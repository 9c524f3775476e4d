// Moving about the timeline, and finding things on it.
import assert from 'node:assert/strict';
import {
    allocations,
    capture,
    colourAt,
    drag,
    drawn,
    facts,
    figures,
    json,
    keys,
    navigate,
    open,
    page,
    pointAt,
    press,
    started,
    state,
    test,
    themeColour,
} from './harness.js';

const widthOf = ({view}) => view.to - view.from;
const around = (time, reach) => `view=${time - reach}-${time + reach}`;

function assertNear(value, wanted, slack) {
    assert.ok(Math.abs(value - wanted) <= slack, `${value} is not ${wanted}`);
}

async function legendColour(name) {
    const style = await page.getAttribute(`#heap-legend .key:has-text("${name}") i`, 'style');
    return themeColour(/series-\d/.exec(style)[0]);
}

test('the summary leads to the slow call, the peak and the leak', async () => {
    await open('game');
    const link = page.locator('[aria-label="Slowest calls"] .row').first();
    const name = await link.locator('code').textContent();
    await link.click();
    const [slowest] = json('calls', capture('game'), `--slowest=${name}`).rows;
    assert.equal(await page.textContent('#tab h2'), name);
    const {view} = await state();
    assert.ok(
        view.from <= slowest.start_ns &&
            view.to >= slowest.start_ns + slowest.total_ns &&
            view.to - view.from < 1.5 * slowest.total_ns,
    );

    await navigate();
    await page.click('.tile[data-key="peak"]');
    const [top] = await figures('#tab .row');
    assert.deepEqual([top.name, top.bytes], ['decode_tile', 600 * 4096]);
    await drawn();
    const [x] = await pointAt(json('report', capture('game')).peak_ns, 0);
    const chart = await page.locator('#heap').boundingBox();
    assert.equal(await colourAt('heap', [x, chart.y + chart.height / 2]), await legendColour('Tile'));

    await navigate();
    await page.click('[aria-label="Never freed"] .row');
    assert.match(await page.textContent('#highlighted-legend'), /log_score120 blocks: never freed/);
    assert.match(await page.textContent('#tab .more'), /log_score game_loop.c:\d+frame game_loop.c:\d+main/);
});

test('a mark lies under its call, in the colour of its type, and tells all about its block', async () => {
    const {time} = allocations('game').filter(({type}) => type === 'Score')[70];
    await open('game', around(time, 1000));
    const point = await pointAt(time, 3);
    assert.equal(await colourAt('flames', point), await legendColour('Score'));
    await page.mouse.move(...point);
    assert.match(await page.textContent('#tooltip'), /128 B Scorelog_score game_loop.c:\d+not freed/);
    await page.mouse.click(...point);
    const shown = await facts();
    assert.deepEqual([shown.Size, shown.Type, shown.Inside], ['128 bytes', 'Score', 'log_score']);
    assert.match(
        `${shown.Evidence}|${shown.Weight}|${shown.Lifetime}|${shown.Thread}`,
        /^.*tag.*\|1: .*\|never freed.*\|game \(\d+\)$/,
    );
    const {stack} = json('report', capture('game'), '--by=stack', '--type=Score').rows[0];
    const frames = await page.locator('.backtrace li').allTextContents();
    assert.deepEqual(
        frames.slice(0, stack.length).map(frame => frame.split(' ')[0]),
        stack.map(frame => frame.name),
    );
    assert.ok(stack.slice(0, 3).every(({file, line}, i) => frames[i].endsWith(`${file}:${line}`)));

    await page.mouse.click(...(await pointAt(time, 1)));
    const call = await facts();
    assert.match(`${call.Call}|${call.Allocated}`, /^#70 of 120.*\|2.35 MiB in 641 blocks/);
    assert.deepEqual(
        (await figures('[aria-label="What it allocated"] .row')).map(row => [row.name, row.count]),
        [
            ['decode_tile', 600],
            ['spawn_particles', 40],
            ['log_score', 1],
        ],
    );
});

test('a row lights up its marks, and dims the others', async () => {
    const {time} = allocations('game').filter(({type}) => type === 'Score')[5];
    await open('game', `${around(time, 1000)}&tab=allocations`);
    const isLit = async () => (await colourAt('flames', await pointAt(time, 3))) === (await legendColour('Score'));
    await press('decode_tile', 'tbody');
    assert.ok(!(await isLit()));
    await press('log_score', '.row:has-text("log_score")');
    assert.ok(await isLit());
});

test('the wheel zooms about the pointer, and drags and the overview move the view', async () => {
    await open('game');
    const whole = await state();
    await page.mouse.move(...(await pointAt(widthOf(whole) / 4, 8)));
    for (let i = 0; i < 3; i++) await page.mouse.wheel(0, -240);
    await page.waitForFunction(
        width => window.timeline.scene.scale.to - window.timeline.scene.scale.from < width,
        widthOf(whole) / 4,
    );
    const zoomed = await state();
    assertNear(zoomed.view.from + widthOf(zoomed) / 4, widthOf(whole) / 4, widthOf(whole) / 200);
    await drag('#flames', 0.6, 0.1);
    assertNear((await state()).view.from, zoomed.view.from + widthOf(zoomed) / 2, widthOf(zoomed) / 100);
    await drag('#overview', 0.7, 0.8);
    assertNear((await state()).view.from, 0.7 * widthOf(whole), widthOf(whole) / 200);
    await drag('#overview', 0.75, 0.25);
    assertNear((await state()).view.to, 0.3 * widthOf(whole), widthOf(whole) / 200);
    await page.click('#whole');
    assert.deepEqual((await state()).view, whole.view);
});

test('the keyboard alone moves, picks and selects', async () => {
    await open('game');
    const {view} = await state();
    await open('game', around(Math.round(view.to / 2), 1000));
    for (const [key, measure, sign] of [
        ['w', widthOf, -1],
        ['s', widthOf, 1],
        ['a', each => each.view.from, -1],
        ['d', each => each.view.from, 1],
    ]) {
        const before = measure(await state());
        await keys(key);
        assert.equal(Math.sign(measure(await state()) - before), sign, key);
    }
    await keys('0', '/');
    await page.keyboard.type('load_level');
    await keys('Enter', 'Escape', 'ArrowUp');
    assert.match((await facts()).Call, /^#70 of/);
    await keys('r');
    assert.equal((await figures('.tile'))[0].count, 641);
    await keys('4', '.');
    assert.equal((await facts()).Type, 'Particle');
    await keys('ArrowUp');
    assert.equal(await page.textContent('#tab h2'), 'spawn_particles');
    await keys('2');
    await page.focus('#tab .row button');
    await keys('Enter');
    assert.equal(await page.textContent('.row.pressed :focus code'), 'decode_tile');
    await keys('?');
    assert.ok(await page.isVisible('#help'));
    await keys('Escape');
    assert.ok(!(await page.isVisible('#help')));
});

test('search steps through calls or allocations, both ways and around', async () => {
    await open('game');
    const found = () => page.textContent('#matches');
    await page.fill('#search', 'frame');
    await keys('Enter', 'Enter');
    assert.deepEqual([await found(), (await facts()).Call.split(' ')[0]], ['2 of 120 calls', '#1']);
    await keys('Shift+Enter', 'Shift+Enter');
    assert.equal(await found(), '120 of 120 calls');
    await page.fill('#search', 'tile');
    await page.click('#next');
    assert.match(await found(), /^\d+ of 600 allocations$/);
    assert.equal((await facts()).Type, 'Tile');
    await page.fill('#search', '_particles');
    await page.click('#previous');
    assert.match(await found(), /^\d+ of 247 calls$/);
    await page.fill('#search', 'no such name');
    await keys('Enter');
    assert.equal(await found(), 'no match');
});

test('search paints the calls that it finds', async () => {
    const [{start_ns, total_ns}] = json('calls', capture('game'), '--slowest=load_level').rows;
    const middle = start_ns + Math.floor(total_ns / 2);
    await open('game', `${around(middle, 1000)}&search=load_level`);
    assert.equal(await colourAt('flames', await pointAt(middle, 2)), await themeColour('found'));
    assert.notEqual(await colourAt('flames', await pointAt(middle, 1)), await themeColour('found'));
});

test('the fragment keeps the view, and passes over nonsense', async () => {
    await open('game');
    const first = await state();
    await page.fill('#search', 'load_level');
    await keys('Enter', 'Escape', 'f', 'r', 't');
    await press('decode_tile', 'tbody');
    await page.waitForFunction(() => location.hash.includes('light='));
    const [before, panel] = [await state(), await page.textContent('#panel')];
    await page.reload();
    await started();
    const after = await state();
    assertNear(after.view.from, before.view.from, 1);
    assert.deepEqual([{...after, view: 0}, await page.textContent('#panel')], [{...before, view: 0}, panel]);
    await open('game', 'view=9-1&range=x&pick=call-99999999&light=constructor-0&tab=%&scroll=NaN&metric=__proto__');
    assert.deepEqual(await state(), first);
});

test("the theme follows the system's, until it is switched", async () => {
    await open('game');
    const paper = async () =>
        colourAt('flames', await pointAt((await state()).view.to, 12).then(([x, y]) => [x - 9, y]));
    const isDark = async () => parseInt((await paper()).slice(1, 3), 16) < 128;
    assert.ok(!(await isDark()));
    await page.emulateMedia({colorScheme: 'dark'});
    await page.waitForSelector('[data-theme="dark"]');
    await drawn();
    const wasDark = await isDark();
    await page.click('#theme');
    await drawn();
    const isStillDark = await isDark();
    await page.emulateMedia({colorScheme: 'light'});
    assert.deepEqual([wasDark, isStillDark], [true, false]);
});

test('a lit mark shows among thousands, and so does the largest', async () => {
    const time = json('report', capture('large'), '--type=type *').peak_ns;
    await open('large', 'tab=allocations&by=size');
    await page.mouse.click(...(await pointAt(time, 3)));
    assert.equal((await facts()).Size, '777,777 bytes');
    await open('large', 'tab=allocations&by=size&light=size-17');
    const sizes = await page.evaluate(() => {
        const {flames, app} = window.timeline;
        return flames.marks.drawn.filter((_, i) => i % 3 === 0).map(sample => app.capture.samples.sizes[sample]);
    });
    assert.ok(sizes.includes(17) && sizes.length < 2000);
});

test('marks below the window show along its edge, and lead there', async () => {
    await open('deep');
    const time = await page.evaluate(() => {
        const {samples, sampleDepths} = window.timeline.app.capture;
        return samples.times[sampleDepths.lastIndexOf(41)];
    });
    await open('deep', around(time, 10));
    const box = await page.locator('#flames').boundingBox();
    await page.mouse.click((await pointAt(time, 0))[0], box.y + box.height - 10);
    await drawn();
    assert.ok((await state()).pick.what === 'mark' && (await state()).scroll > 0);
});
