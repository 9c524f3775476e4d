// Values that are derived from the state.

/**
 * Returns a function that recomputes the value only when one of the inputs has changed.
 * @template Value
 * @param {() => unknown[]} inputsOf @param {() => Value} compute
 */
export function memoized(inputsOf, compute) {
    /** @type {{inputs: unknown[], value: Value} | undefined} */
    let known;
    return () => {
        const inputs = inputsOf();
        if (!known || known.inputs.some((input, i) => input !== inputs[i])) known = {inputs, value: compute()};
        return known.value;
    };
}
