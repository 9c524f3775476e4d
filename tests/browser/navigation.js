// What is chosen comes into view, and the keys work wherever the last click was.
import assert from 'node:assert/strict';
import {build, drawn, json, keys, labels, navigate, open, page, press, record, state, test} from './harness.js';

/** Whether all of the selected call is within the threads' canvas. */
function isPickInView() {
    return page.evaluate(() => {
        const {flames, scene, app, scroller} = window.timeline;
        const {left, right, top, bottom} = flames.boxOf(scene, app.state.pick);
        return left >= 0 && right <= scene.scale.width && top >= 0 && bottom <= scroller.clientHeight;
    });
}

test('each match of a search comes wholly into view, with room for its name', async () => {
    await open('store', 'search=make_buffers');
    for (let i = 0; i < 24; i++) {
        await keys('n');
        const width = await page.evaluate(() => {
            const {flames, scene, app} = window.timeline;
            const {left, right} = flames.boxOf(scene, app.state.pick);
            return right - left;
        });
        assert.ok(
            (await isPickInView()) && width > 120 && (await labels()).includes('make_buffers(int)'),
            `match ${i}`,
        );
    }
});

test('a double-click zooms to a range, and a click beside it clears it', async () => {
    await open('game');
    const {to} = (await state()).view;
    const range = {from: Math.round(0.4 * to), to: Math.round(0.6 * to)};
    await open('game', `range=${range.from}-${range.to}`);
    await page.dblclick('#rate');
    await drawn();
    const zoomed = await state();
    assert.ok(zoomed.view.to - zoomed.view.from < 0.3 * to);
    assert.deepEqual(zoomed.range, range);
    await page.click('#rate', {position: {x: 10, y: 35}});
    assert.equal((await state()).range, null);
});

test('Down retraces Up, after a click anywhere, and Back keeps the theme', async () => {
    await open('game', 'search=load_level');
    await page.click('#next');
    const {pick} = await state();
    for (const clicked of ['#theme', '#tabs button:last-child', '#tab dt']) {
        await page.click(clicked);
        await keys('ArrowUp', 'ArrowUp');
        assert.equal(await page.textContent('#tab h2'), 'main');
        await keys('ArrowDown', 'ArrowDown');
        assert.deepEqual((await state()).pick, pick);
    }
    await navigate();
    assert.equal((await state()).theme, 'dark');
});

test('keys work with Caps Lock and in other layouts', async () => {
    await open('game', 'search=frame');
    const type = (key, code, shiftKey = false) =>
        page.evaluate(
            init => {
                for (const kind of ['keydown', 'keyup']) document.body.dispatchEvent(new KeyboardEvent(kind, init));
                return window.timeline.app.state;
            },
            {key, code, shiftKey, bubbles: true},
        );
    await type('N', 'KeyN');
    await type('т', 'KeyN');
    await type('n', 'KeyL');
    await type('n', 'KeyN', true);
    assert.equal(await page.textContent('#matches'), '2 of 120 calls');
    assert.equal((await type('é', 'Digit2')).tab, 'allocations');
    assert.notEqual((await type('r', 'KeyS')).range, null);
    const widthOf = ({view}) => view.to - view.from;
    const before = widthOf(await state());
    assert.ok(widthOf(await type('z', 'KeyW')) < before);
});

test('lanes of one program differ by their arguments and bytes, and the chosen one is scrolled to', async () => {
    const program = build('tests/programs/viewed.c');
    const name = record('many', ['--rate=1'], 'sh', '-c', `for n in 10 20 30 40 50 600; do ${program} $n; done`);
    const [{name: largest}] = json('report', name, '--by=process').rows;
    await open('many', 'tab=allocations&by=process');
    await press(largest, 'tbody');
    await drawn();
    const lane = page.locator('.lane.first', {hasText: largest});
    assert.match(await lane.textContent(), /\)600[\d.]+ .iB in [\d,]+ allocations, ran from/);
    const {scroll} = await state();
    await keys('PageUp');
    assert.ok((await state()).scroll < scroll);
    const last = await page.evaluate(() => window.timeline.app.capture.spans.count - 1);
    await open('many', `pick=call-${last}`);
    assert.ok((await isPickInView()) && (await state()).scroll > 0);
});

test('a late scroll event does not undo a jump', async () => {
    await open('many');
    const scroll = await page.evaluate(() => {
        const {timeline} = window;
        timeline.scrollBy(10);
        timeline.draw();
        timeline.scrollBy(30);
        timeline.scroller.dispatchEvent(new Event('scroll'));
        return timeline.app.state.scroll;
    });
    assert.equal(scroll, 40);
});

test("a chart's lower edge resizes it", async () => {
    await open('many');
    const {x, y, height} = await page.locator('#heap').boundingBox();
    await page.mouse.move(x + 100, y + height + 1);
    await page.mouse.down();
    await page.mouse.move(x + 100, y + height + 80);
    await page.mouse.up();
    await drawn();
    await drawn();
    assert.ok(Math.abs((await page.$eval('#heap', canvas => canvas.height)) - height - 80) <= 2);
});
