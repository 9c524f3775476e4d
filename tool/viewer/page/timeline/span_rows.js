// Draws one level of calls. The cost depends on the number of pixels, not on the number of calls in view.
/** @import {SpanLevels} from '../capture/spans.js' */
/** @import {Scale} from './scale.js' */
/** @import {Surface} from './surface.js' */
import {clamp, firstAtLeast, gallop} from '../sorted.js';

/** In CSS pixels. A narrower call has no room for its name. */
const MIN_LABELLED_WIDTH = 36;

/**
 * @typedef {object} RowStyle
 * @property {Int32Array | null} colours by function; without them everything is in `crowd`
 * @property {number} crowd for a pixel that several calls share
 * @property {(span: number, left: number, right: number) => void} [label] gets each wide call, in CSS pixels
 */

/**
 * Draws into one line of pixels.
 * @param {Surface} surface @param {Scale} scale @param {number} y
 * @param {SpanLevels} spans @param {number} level @param {RowStyle} style
 */
export function drawLevel({pixels, width, ratio}, scale, y, {starts, ends, functions, levelOffsets}, level, style) {
    const perPixel = scale.perPixel / ratio;
    const line = y * width;
    const end = levelOffsets[level + 1];
    const {from} = scale;
    let span = firstAtLeast(ends, from, levelOffsets[level], end);
    for (let drawnTo = 0, previousEnd = -1; span < end && drawnTo < width; ) {
        const left = clamp((starts[span] - from) / perPixel, drawnTo, width) | 0;
        const right = Math.min(width, (ends[span] - from) / perPixel) | 0;
        if (left >= width) break;
        if (right > left + 1) {
            // Leave a gap of one pixel between it and its neighbours, if it is wide enough.
            const isWide = right - left > 2;
            const start = left + +(left === previousEnd && right - left > 8);
            const stop = right - +(isWide && right < width);
            pixels.fill(style.colours ? style.colours[functions[span]] : style.crowd, line + start, line + stop);
            previousEnd = stop;
            if (style.label && right - left >= MIN_LABELLED_WIDTH * ratio)
                style.label(span, left / ratio, right / ratio);
            drawnTo = right;
            span++;
            continue;
        }
        drawnTo = left + 1;
        // Skip the calls that end in this pixel or the next. A call that ends later is drawn on the next pass.
        const next = gallop(ends, from + (drawnTo + 1) * perPixel, span + 1, end);
        const last = next - 1;
        if (last > span && ends[last] >= from + drawnTo * perPixel && drawnTo < width)
            pixels[line + drawnTo++] = style.crowd;
        pixels[line + left] = style.colours && last === span ? style.colours[functions[span]] : style.crowd;
        previousEnd = drawnTo;
        span = next;
    }
}
