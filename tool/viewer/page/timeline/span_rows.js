// Draws one level of calls. The work follows the pixels, and not the number of calls in view.
/** @import {SpanLevels} from '../capture/spans.js' */
/** @import {Scale} from './scale.js' */
/** @import {Surface} from './surface.js' */
import {clamp, firstAtLeast, gallop} from '../sorted.js';

/** In CSS pixels. A narrower call has no room for its name. */
const LEAST_LABELLED_WIDTH = 36;

/**
 * @typedef {object} Ink
 * @property {Int32Array | null} colours by function; without them everything is in `crowd`
 * @property {number} crowd for a pixel that several calls share
 * @property {(span: number, left: number, right: number) => void} [label] gets each wide call, in CSS pixels
 */

/**
 * Draws into one line of pixels.
 * @param {Surface} surface @param {Scale} scale @param {number} y
 * @param {SpanLevels} spans @param {number} level @param {Ink} ink
 */
export function drawLevel({pixels, width, ratio}, scale, y, {starts, ends, functions, levelOffsets}, level, ink) {
    const perPixel = scale.perPixel / ratio;
    const line = y * width;
    const end = levelOffsets[level + 1];
    const {from} = scale;
    let span = firstAtLeast(ends, from, levelOffsets[level], end);
    for (let drawnTo = 0, unpartedEnd = -1; span < end && drawnTo < width; ) {
        const left = clamp((starts[span] - from) / perPixel, drawnTo, width) | 0;
        const right = Math.min(width, (ends[span] - from) / perPixel) | 0;
        if (left >= width) break;
        if (right > left + 1) {
            // A gap of a pixel parts it from its neighbours, if it can spare that.
            const isWide = right - left > 2;
            const start = left + +(left === unpartedEnd && right - left > 8);
            const stop = right - +(isWide && right < width);
            pixels.fill(ink.colours ? ink.colours[functions[span]] : ink.crowd, line + start, line + stop);
            unpartedEnd = stop;
            if (ink.label && right - left >= LEAST_LABELLED_WIDTH * ratio) ink.label(span, left / ratio, right / ratio);
            drawnTo = right;
            span++;
            continue;
        }
        drawnTo = left + 1;
        // Any call that ends in the next pixel but one is drawn from there on; those that end sooner are done with.
        const next = gallop(ends, from + (drawnTo + 1) * perPixel, span + 1, end);
        const last = next - 1;
        if (last > span && ends[last] >= from + drawnTo * perPixel && drawnTo < width)
            pixels[line + drawnTo++] = ink.crowd;
        pixels[line + left] = ink.colours && last === span ? ink.colours[functions[span]] : ink.crowd;
        unpartedEnd = drawnTo;
        span = next;
    }
}
