// The threads' flame charts. They share one fixed canvas, which is redrawn as they scroll.
/** @import {App} from '../app.js' */
/** @import {Pick} from '../state.js' */
/** @import {Lane} from './lanes.js' */
/** @import {Band} from './marks.js' */
/** @import {Scene} from './timeline.js' */
import {byId} from '../dom.js';
import {clamp} from '../sorted.js';
import {fitName} from '../names.js';
import {HEADER_HEIGHT, MAX_THIN_ROWS, ROW_HEIGHT, THIN_ROW_HEIGHT} from './lanes.js';
import {Marks, radiusOf} from './marks.js';
import {drawLevel} from './span_rows.js';
import {Surface} from './surface.js';

/** In CSS pixels: how near the pointer must come to a thin call. */
const REACH = 3;
const TEXT_INSET = 4;
const STRIP_HEIGHT = 30;
/** Text is the most expensive part of a frame, so only the widest calls get labels. */
const MAX_LABELS = 400;
/** In letters. A name is shortened to make room for its call's time only if it keeps this many. */
const MIN_NAME_ROOM = 40;
const TIME_ROOM = 10;

export class Flames {
    surface = new Surface(byId('flames'));
    /** @type {{span: number, left: number, right: number, y: number}[]} */
    labels = [];
    stripTop = Infinity;

    /** @param {App} app */
    constructor(app) {
        this.app = app;
        this.marks = new Marks(app.capture);
    }

    /** @param {Scene} scene */
    draw(scene) {
        const {surface} = this;
        const {palette, scale, scroll} = scene;
        const {facts} = this.app.capture;
        const height = surface.height / surface.ratio;
        const lanes = this.app.lanes().between(scroll, scroll + height);
        surface.clear(palette.background);
        this.labels = [];
        this.marks.drawn = [];
        this.stripTop = Infinity;
        for (const lane of lanes) {
            const {start, end} = facts.processes[facts.threads[lane.thread].process];
            const [top, bottom] = [lane.top, lane.top + lane.height].map(y => surface.device(y - scroll));
            surface.fill(0, top, Math.floor(scale.xOf(start) * surface.ratio), bottom, palette.idle);
            surface.fill(Math.ceil(scale.xOf(end) * surface.ratio), top, surface.width, bottom, palette.idle);
        }
        surface.rule(scale, palette.grid);
        for (const lane of lanes) this.drawLane(scene, lane, height);
        const context = surface.show();
        this.drawLabels(context, scene);
        if (this.app.state.pick) this.drawPick(context, scene, this.app.state.pick);
        context.font = palette.font;
        context.fillStyle = palette.faintText;
        if (this.stripTop < height) context.fillText('↓ allocations further down', 8, this.stripTop + 8);
    }

    /** @param {Scene} scene @param {Lane} lane @param {number} height */
    drawLane(scene, lane, height) {
        const depth = this.app.capture.spans.depthOf(lane.thread);
        const top = lane.top + HEADER_HEIGHT - scene.scroll;
        if (lane.isFolded) {
            for (let row = 0; row < Math.min(depth, MAX_THIN_ROWS); row++)
                this.drawRow(scene, lane, row, top + ROW_HEIGHT + row * THIN_ROW_HEIGHT, THIN_ROW_HEIGHT);
            this.marks.draw(this.surface, scene, lane, {firstRow: 0, rowCount: 1, top, gathers: true});
            return;
        }
        const first = Math.max(0, Math.floor(-top / ROW_HEIGHT));
        const stripRow = Math.round((height - STRIP_HEIGHT - top) / ROW_HEIGHT);
        const strip = {firstRow: stripRow, rowCount: 1, top: height - ROW_HEIGHT, gathers: true};
        const goesOn = stripRow > first && top + lane.rows * ROW_HEIGHT > height + ROW_HEIGHT;
        const hasStrip = goesOn && this.marks.choose(scene, lane, strip).bins.some(sample => sample >= 0);
        const bottom = hasStrip ? height - STRIP_HEIGHT : height;
        const end = Math.min(lane.rows, Math.ceil((bottom - top) / ROW_HEIGHT));
        for (let row = first; row < Math.min(end, depth); row++)
            this.drawRow(scene, lane, row, top + row * ROW_HEIGHT, ROW_HEIGHT - 1);
        const rowCount = Math.max(0, (hasStrip ? stripRow : end) - first);
        this.marks.draw(this.surface, scene, lane, {
            firstRow: first,
            rowCount,
            top: top + first * ROW_HEIGHT,
            gathers: false,
        });
        if (hasStrip) this.drawStrip(scene, lane, strip, bottom);
    }

    /**
     * The marks of a deep stack lie out of view, so a strip along the bottom edge shows them.
     * @param {Scene} scene @param {Lane} lane @param {Band} band @param {number} top
     */
    drawStrip(scene, lane, band, top) {
        const {surface} = this;
        this.stripTop = top;
        this.labels = this.labels.filter(({y}) => y + ROW_HEIGHT / 3 < top);
        surface.fill(0, surface.device(top), surface.width, surface.height, scene.palette.chrome);
        surface.fill(0, surface.device(top), surface.width, surface.device(top + 1), scene.palette.crowd);
        this.marks.draw(surface, scene, lane, band);
    }

    /** @param {Scene} scene @param {Lane} lane @param {number} depth @param {number} top @param {number} height */
    drawRow({scale, palette, isHighlighted, search}, lane, depth, top, height) {
        const {surface} = this;
        const {spans} = this.app.capture;
        const y = Math.max(0, surface.device(top));
        const bottom = surface.device(top + height);
        if (y >= Math.min(bottom, surface.height)) return;
        const level = spans.threadOffsets[lane.thread] + depth;
        drawLevel(surface, scale, y, spans, level, {
            colours: isHighlighted ? palette.dimCalls : palette.calls,
            crowd: isHighlighted ? palette.dimCrowd : palette.crowd,
            label: lane.isFolded
                ? undefined
                : (span, left, right) => this.labels.push({span, left, right, y: top + ROW_HEIGHT / 2}),
        });
        if (search) drawLevel(surface, scale, y, search.spans, level, {colours: null, crowd: palette.found});
        surface.repeatLine(y, bottom);
    }

    /** @param {CanvasRenderingContext2D} context @param {Scene} scene */
    drawLabels(context, {palette}) {
        const {capture} = this.app;
        context.font = palette.codeFont;
        context.fillStyle = palette.text;
        const letterWidth = context.measureText('0').width;
        if (this.labels.length > MAX_LABELS)
            this.labels.sort((a, b) => b.right - b.left - (a.right - a.left)).length = MAX_LABELS;
        for (const {span, left, right, y} of this.labels) {
            const {name, kind} = capture.functionOf(span);
            const room = Math.floor((right - left - 1.5 * TEXT_INSET) / letterWidth);
            const label = fitName(name, room > MIN_NAME_ROOM + TIME_ROOM ? room - TIME_ROOM : room, room);
            context.fillText(label, left + TEXT_INSET, y, right - left - TEXT_INSET);
            if (room < label.length + TIME_ROOM || kind === 'inferred') continue;
            context.globalAlpha = 0.6;
            context.fillText(capture.formatDurationOf(span), left + TEXT_INSET + (label.length + 1) * letterWidth, y);
            context.globalAlpha = 1;
        }
    }

    /**
     * Where a call or a mark is on the canvas, in CSS pixels.
     * @param {Scene} scene @param {Pick} pick
     */
    boxOf({scale, scroll}, pick) {
        const row = this.app.lanes().rowOf(pick);
        const {from, to} = this.app.extentOf(pick);
        const [left, right] = [from, to].map(time => clamp(scale.xOf(time), -20, scale.width + 20));
        return row && {left, right, top: row.top - scroll, bottom: row.top - scroll + ROW_HEIGHT - 1};
    }

    /**
     * A mark gets a ring, and a line for as long as its block lived.
     * @param {CanvasRenderingContext2D} context @param {Scene} scene @param {Pick} pick
     */
    drawPick(context, scene, pick) {
        const box = this.boxOf(scene, pick);
        if (!box) return;
        context.strokeStyle = scene.palette.text;
        context.lineWidth = 2;
        if (pick.what === 'call') {
            context.strokeRect(box.left, box.top, Math.max(1, box.right - box.left - 1), box.bottom - box.top);
            return;
        }
        const {sizes, ends, freers} = this.app.capture.samples;
        const [x, y, radius] = [box.left + 0.5, (box.top + box.bottom) / 2, radiusOf(sizes[pick.index]) + 3];
        const end = clamp(scene.scale.xOf(ends[pick.index]), -20, scene.scale.width + 20);
        context.fillStyle = scene.palette.seriesColours[scene.series.ofSample[pick.index]];
        context.fillRect(x, y - 1, end - x, 2);
        if (freers[pick.index] >= 0) context.fillRect(end - 1, y - 6, 2, 12);
        context.beginPath();
        for (const [dx, dy] of [
            [0, -1],
            [1, 0],
            [0, 1],
            [-1, 0],
        ])
            context.lineTo(x + dx * radius, y + dy * radius);
        context.closePath();
        context.fill();
        context.stroke();
    }

    /**
     * @param {Scene} scene @param {number} x @param {number} y
     * @returns {{lane?: Lane, pick: Pick | null}}
     */
    at({scale, scroll}, x, y) {
        const [lane] = this.app.lanes().between(y + scroll, y + scroll);
        const mark = this.marks.at(x, y);
        if (mark >= 0 || !lane || lane.isFolded || y >= this.stripTop)
            return {lane, pick: mark < 0 ? null : {what: 'mark', index: mark}};
        const depth = Math.floor((y + scroll - lane.top - HEADER_HEIGHT) / ROW_HEIGHT);
        const span = this.app.capture.spans.near(lane.thread, depth, scale.timeAt(x), REACH * scale.perPixel);
        return {lane, pick: span < 0 ? null : {what: 'call', index: span}};
    }
}
