// The edges that the user can drag to resize a part of the page.

/** In CSS pixels. */
const KEY_STEP = 40;

/**
 * @param {HTMLElement} grip @param {'x' | 'y'} axis
 * @param {(place: number) => void} moveTo gets where the edge should be, in the window
 */
export function listenToGrip(grip, axis, moveTo) {
    const [less, more] = axis === 'x' ? ['ArrowLeft', 'ArrowRight'] : ['ArrowUp', 'ArrowDown'];
    grip.addEventListener('pointerdown', event => grip.setPointerCapture(event.pointerId));
    grip.addEventListener('pointermove', event => grip.hasPointerCapture(event.pointerId) && moveTo(event[axis]));
    grip.addEventListener('keydown', event => {
        if (event.key !== less && event.key !== more) return;
        event.preventDefault();
        moveTo(grip.getBoundingClientRect()[axis] + (event.key === more ? KEY_STEP : -KEY_STEP));
    });
}
