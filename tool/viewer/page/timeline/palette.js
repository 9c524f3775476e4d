// The theme's colours, from the style sheet, as pixels.
/** @import {TracedFunction} from '../capture/payload.js' */
import {OTHER_SERIES} from '../figures/series.js';

const HUES = 12;

/**
 * Converts a colour to an ImageData pixel, for a little-endian machine.
 * @param {string} colour #rrggbb
 */
function pixelOf(colour) {
    const rgb = parseInt(colour.slice(1), 16);
    return 0xff000000 | ((rgb & 0xff) << 16) | (rgb & 0xff00) | (rgb >> 16);
}

/** @param {number} pixel @param {number} other @param {number} share of the other */
export function blend(pixel, other, share) {
    const channel = (/** @type {number} */ shift) =>
        Math.round(((pixel >> shift) & 0xff) * (1 - share) + ((other >> shift) & 0xff) * share) << shift;
    return 0xff000000 | channel(16) | channel(8) | channel(0);
}

/**
 * A function has one hue wherever it is drawn, inferred or not.
 * @param {string} name
 */
export function hueOf(name) {
    let hash = 0;
    for (let i = name.startsWith('~') ? 1 : 0; i < name.length; i++)
        hash = Math.imul(hash ^ name.charCodeAt(i), 0x01000193);
    return (hash >>> 8) % HUES;
}

export class Palette {
    /** @param {TracedFunction[]} functions */
    constructor(functions) {
        const style = getComputedStyle(document.documentElement);
        const colour = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`).trim();
        const pixel = (/** @type {string} */ name) => pixelOf(colour(name));
        this.text = colour('text');
        this.faintText = colour('faint');
        this.accent = colour('accent');
        this.paper = colour('paper');
        this.font = `11px ${colour('sans')}`;
        this.codeFont = `11px ${colour('mono')}`;
        this.background = pixel('paper');
        this.chrome = pixel('chrome');
        this.idle = pixel('idle');
        this.grid = pixel('grid');
        this.crowd = pixel('crowd');
        this.found = pixel('found');
        this.seriesColours = Array.from({length: OTHER_SERIES + 1}, (_, i) => colour(`series-${i}`));
        this.series = Int32Array.from(this.seriesColours, pixelOf);
        this.dimSeries = this.series.map(each => blend(each, this.background, 0.82));
        const hues = Array.from({length: HUES}, (_, i) => pixel(`hue-${i}`));
        this.calls = Int32Array.from(functions, ({name, kind}) =>
            kind === 'stall'
                ? this.crowd
                : kind === 'wait'
                  ? pixel('wait')
                  : blend(hues[hueOf(name)], this.background, kind === 'inferred' ? 0.25 : 0),
        );
        this.dimCalls = this.calls.map(each => blend(each, this.background, 0.45));
        this.dimCrowd = blend(this.crowd, this.background, 0.45);
    }
}
