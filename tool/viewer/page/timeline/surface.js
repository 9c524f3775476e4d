// A canvas with a pixel buffer. Writing tens of thousands of small shapes to the buffer is much faster than the canvas
// API, and takes the same time with or without a GPU. Text and lines go on top, after `show`.
/** @import {Scale} from './scale.js' */
import {clamp} from '../sorted.js';

export class Surface {
    /** @param {HTMLElement} canvas */
    constructor(canvas) {
        this.canvas = /** @type {HTMLCanvasElement} */ (canvas);
        this.context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext('2d', {alpha: false}));
        this.image = new ImageData(1, 1);
        this.pixels = new Int32Array(0);
        /** Device pixels per CSS pixel. The buffer uses device pixels, and the context uses CSS pixels. */
        this.ratio = 1;
        this.width = 0;
        this.height = 0;
    }

    /** Call before anything is drawn in a frame, so that the page is laid out only once. */
    measure() {
        this.ratio = devicePixelRatio;
        this.width = Math.max(1, this.device(this.canvas.clientWidth));
        this.height = Math.max(1, this.device(this.canvas.clientHeight));
    }

    /** @param {number} pixel */
    clear(pixel) {
        if (!this.pixels.length || this.width !== this.image.width || this.height !== this.image.height) {
            this.image = new ImageData((this.canvas.width = this.width), (this.canvas.height = this.height));
            this.pixels = new Int32Array(this.image.data.buffer);
        }
        this.pixels.fill(pixel);
    }

    /** @param {number} cssPixels */
    device(cssPixels) {
        // The `| 0` turns -0 into 0, which keeps the loops that use it in whole-number arithmetic.
        return Math.round(cssPixels * this.ratio) | 0;
    }

    /** @param {number} left @param {number} top @param {number} right @param {number} bottom @param {number} pixel */
    fill(left, top, right, bottom, pixel) {
        const {pixels, width, height} = this;
        const from = clamp(left, 0, width) | 0;
        const to = clamp(right, 0, width) | 0;
        const first = (clamp(top, 0, height) | 0) * width;
        const end = (clamp(bottom, 0, height) | 0) * width;
        if (to - from > 32)
            for (let line = first; line < end; line += width) pixels.fill(pixel, line + from, line + to);
        else for (let x = from; x < to; x++) for (let at = first + x; at < end; at += width) pixels[at] = pixel;
    }

    /** @param {Scale} scale @param {number} pixel */
    rule(scale, pixel) {
        for (const x of scale.ticks.map(tick => this.device(scale.xOf(tick))))
            this.fill(x, 0, x + 1, this.height, pixel);
    }

    /**
     * Copies a line of pixels to those under it.
     * @param {number} y @param {number} bottom
     */
    repeatLine(y, bottom) {
        for (let copy = y + 1; copy < Math.min(bottom, this.height); copy++)
            this.pixels.copyWithin(copy * this.width, y * this.width, (y + 1) * this.width);
    }

    /**
     * @param {number} x @param {number} y @param {number} radius @param {number} pixel
     * @param {number} rim the outline's colour
     */
    diamond(x, y, radius, pixel, rim) {
        const {pixels, width, height} = this;
        for (let row = Math.max(0, y - radius - 1), last = Math.min(height - 1, y + radius + 1); row <= last; row++) {
            const reach = radius + 1 - Math.abs(row - y);
            const line = row * width;
            const left = x - reach;
            const right = x + reach;
            for (let at = line + Math.max(0, left + 1), end = line + Math.min(width, right); at < end; at++)
                pixels[at] = pixel;
            if (left >= 0 && left < width) pixels[line + left] = rim;
            if (right >= 0 && right < width) pixels[line + right] = rim;
        }
    }

    show() {
        this.context.putImageData(this.image, 0, 0);
        this.context.setTransform(this.ratio, 0, 0, this.ratio, 0, 0);
        this.context.textBaseline = 'middle';
        this.context.textAlign = 'left';
        return this.context;
    }
}
