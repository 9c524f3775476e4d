// Builds elements. Strings only ever become text nodes or attribute values, so no name can become markup.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | undefined>} attributes
 * @param {Child[]} children
 */
export function element(tag, attributes = {}, ...children) {
    const made = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes))
        if (value !== undefined) made.setAttribute(name, String(value));
    return fill(made, children);
}

/**
 * @template {HTMLElement} Parent
 * @param {Parent} parent @param {Child[]} children
 */
export function fill(parent, children) {
    parent.replaceChildren();
    for (const child of children) if (child) parent.append(child);
    return parent;
}

/**
 * Like fill, but moves the keyboard focus to the new element that has the same data-key.
 * @param {HTMLElement} parent @param {Child[]} children
 */
export function refill(parent, children) {
    const focused = document.activeElement;
    const hadFocus = focused !== parent && parent.contains(focused);
    const key = focused?.getAttribute('data-key');
    fill(parent, children);
    const replacement = hadFocus && key ? parent.querySelector(`[data-key="${CSS.escape(key)}"]`) : null;
    if (hadFocus) (replacement instanceof HTMLElement ? replacement : parent).focus({preventScroll: true});
}

/**
 * @param {Parameters<typeof element>[1]} attributes
 * @param {() => void} act
 * @param {Child[]} children
 */
export function button(attributes, act, ...children) {
    const made = element('button', {type: 'button', ...attributes}, ...children);
    made.dataset.key ??= made.textContent ?? '';
    made.addEventListener('click', act);
    return made;
}

/**
 * A row of buttons, of which one is pressed.
 * @template {string} Value
 * @param {string} label @param {readonly Value[]} values @param {Value} current @param {(value: Value) => void} choose
 * @param {Partial<Record<Value, string>>} names where they differ from the values
 */
export function choice(label, values, current, choose, names = {}) {
    return element(
        'span',
        {class: 'choice', role: 'group', 'aria-label': label},
        ...values.map(value => button({'aria-pressed': value === current}, () => choose(value), names[value] ?? value)),
    );
}

/** @param {string} id */
export function byId(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {number} series */
export function swatch(series) {
    return element('i', {class: 'swatch', style: `background: var(--series-${series})`});
}
