// The overview strip, and the ruler under it.
/** @import {App} from '../app.js' */
/** @import {Scene} from './timeline.js' */
import {byId} from '../dom.js';
import {formatTime} from '../format.js';
import {drawColumns, levelColumns} from './columns.js';
import {blend} from './palette.js';
import {Scale} from './scale.js';
import {Surface} from './surface.js';

/** In CSS pixels. */
const OVERVIEW_HEADROOM = 4;
const MATCH_HEIGHT = 5;

/** The whole recording: its live heap, and where the search's matches are. */
export class Overview {
    surface = new Surface(byId('overview'));
    /** @type {unknown[]} */
    drawnFor = [];

    /** @param {App} app */
    constructor(app) {
        this.app = app;
    }

    get scale() {
        return new Scale(this.app.first.view, this.surface.width / this.surface.ratio);
    }

    /** @param {Scene} scene */
    draw({palette, search}) {
        const {surface, scale} = this;
        const inputs = [palette, search, this.app.heap(), surface.width, surface.height];
        if (inputs.every((input, i) => input === this.drawnFor[i])) return;
        this.drawnFor = inputs;
        surface.clear(palette.background);
        drawColumns(
            surface,
            levelColumns(this.app.heap().live, scale),
            [blend(palette.series[0], palette.background, 0.45)],
            surface.height - surface.device(OVERVIEW_HEADROOM),
        );
        search?.each(time => {
            const x = Math.floor(scale.xOf(time) * surface.ratio);
            surface.fill(x, 0, x + surface.device(2), 1, palette.found);
        });
        if (search) surface.repeatLine(0, surface.device(MATCH_HEIGHT));
        surface.show();
    }
}

export class Ruler {
    surface = new Surface(byId('ruler'));

    /** @param {Scene} scene */
    draw({palette, scale}) {
        const {surface} = this;
        surface.clear(palette.chrome);
        surface.rule(scale, palette.crowd);
        const context = surface.show();
        context.font = palette.font;
        context.fillStyle = palette.faintText;
        for (const tick of scale.ticks) {
            const text = formatTime(tick, scale.tickStep, scale.to);
            if (scale.xOf(tick) + 5 + context.measureText(text).width <= scale.width)
                context.fillText(text, scale.xOf(tick) + 5, surface.height / surface.ratio / 2 + 1);
        }
    }
}
