#include "tool/types/value.h"

#include "tool/types/decoder.h"

/* No type is this large, and larger strides would soon overflow. */
#define MAX_STRIDE (UINT64_C(1) << 40)

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    while (b) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static uint64_t magnitude(int64_t number)
{
    return number < 0 ? -(uint64_t)number : (uint64_t)number;
}

static uint64_t distance(int64_t a, int64_t b)
{
    return (uint64_t)MAX(a, b) - (uint64_t)MIN(a, b);
}

struct value value_add(struct value a, struct value b)
{
    if (a.kind != VALUE_NUMBER && b.kind != VALUE_NUMBER)
        return UNKNOWN_VALUE;
    struct value sum = b.kind != VALUE_NUMBER || value_is_constant(a) ? b : a;
    sum.offset = (int64_t)((uint64_t)a.offset + (uint64_t)b.offset);
    sum.stride = common_divisor(a.stride, b.stride);
    sum.is_joined = a.is_joined || b.is_joined;
    sum.is_product = a.is_product || b.is_product;
    if (sum.kind == VALUE_BLOCK) {
        sum.arguments = a.arguments | b.arguments;
        sum.is_exact = a.is_exact || b.is_exact;
    }
    if (a.stride && b.stride) {
        /* x + 2x is how a compiler writes 3x. Other sums keep the factors that their terms share. */
        bool is_same = a.identity && a.identity == b.identity;
        sum.stride = is_same ? a.stride + b.stride : sum.stride;
        sum.arguments = a.arguments & b.arguments;
        sum.is_exact = is_same && a.is_exact;
        sum.identity = is_same ? a.identity : 0;
    }
    return sum.stride < MAX_STRIDE ? sum : UNKNOWN_VALUE;
}

struct value value_subtract(struct value a, struct value b)
{
    if (b.kind != VALUE_NUMBER)
        return UNKNOWN_VALUE;
    b.offset = (int64_t)(0 - (uint64_t)b.offset);
    if (b.identity && b.identity == a.identity && a.stride > b.stride) {
        a.stride -= b.stride;
        b = value_constant(b.offset);
    } else if (b.stride) {
        b = (struct value){.offset = b.offset, .stride = b.stride};
    }
    return value_add(a, b);
}

struct value value_multiply(struct value a, struct value b)
{
    a = a.kind == VALUE_NUMBER ? a : UNKNOWN_VALUE;
    b = b.kind == VALUE_NUMBER ? b : UNKNOWN_VALUE;
    if (a.stride && b.stride) {
        /* Reduces each side to a multiple of the greatest common divisor of its stride and offset. */
        for (struct value *side = &a; side; side = side == &a ? &b : NULL)
            if (side->offset)
                *side = (struct value){.stride = common_divisor(side->stride, magnitude(side->offset))};
    }
    struct value product = a.stride ? a : b;
    uint64_t factor = a.stride ? (b.stride ? b.stride : magnitude(b.offset)) : magnitude(a.offset);
    if (__builtin_mul_overflow(a.offset, b.offset, &product.offset) ||
        __builtin_mul_overflow(product.stride, factor, &product.stride) || product.stride >= MAX_STRIDE)
        return UNKNOWN_VALUE;
    if (a.stride && b.stride) {
        product.identity = 0;
        product.is_product = true;
        product.arguments = a.arguments | b.arguments;
        product.is_exact = a.is_exact && b.is_exact && !(a.arguments & b.arguments);
    } else if ((a.stride ? b.offset : a.offset) < 0) {
        product.identity = 0;
        product.is_exact = false;
    }
    return product.stride ? product : value_constant(product.offset);
}

/* Compilers replace a size that overflows by -1, and wrappers special-case 0 or replace it by 1. A join ignores these
 * constants, because they say nothing about the usual path. */
static bool is_special_case_size(struct value value, struct value usual)
{
    return value_is_constant(value) && usual.kind == VALUE_NUMBER &&
           (value.offset == -1 ||
            ((value.offset == 0 || (value.offset == 1 && usual.stride == 1)) && usual.arguments && usual.offset == 0));
}

struct value value_join(struct value a, struct value b)
{
    if (value_equals(a, b) || is_special_case_size(b, a))
        return a;
    if (is_special_case_size(a, b))
        return b;
    a.identity = b.identity = 0;
    if (value_equals(a, b) || (a.kind == VALUE_POINTER && value_is_constant(b) && b.offset == 0))
        return a;
    if (b.kind == VALUE_POINTER && value_is_constant(a) && a.offset == 0)
        return b;
    if (a.kind != b.kind || !type_equals(a.type, b.type) || a.kind == VALUE_STACK)
        return UNKNOWN_VALUE;
    struct value both = {.kind = a.kind, .type = a.type, .arguments = a.arguments & b.arguments, .is_joined = true};
    both.is_product = a.is_product || b.is_product;
    both.stride = common_divisor(common_divisor(a.stride, b.stride), distance(a.offset, b.offset));
    if (both.stride >= MAX_STRIDE)
        return UNKNOWN_VALUE;
    /* Keeps one offset for all that differ by a multiple of the stride, so that the analysis of a loop terminates. */
    both.offset = both.stride == a.stride ? a.offset : MIN(a.offset, b.offset);
    return both;
}

struct value value_substitute(struct value number, const struct value *arguments)
{
    if (!number.arguments)
        return number;
    struct value product = {.stride = number.stride};
    if (number.is_exact && arguments)
        product = value_constant((int64_t)number.stride);
    bool has_product = false, has_constant = false;
    for (int i = 0; arguments && i < ARGUMENT_COUNT; i++) {
        if (number.arguments & 1U << i) {
            product = value_multiply(product, arguments[i]);
            has_product |= arguments[i].is_product;
            has_constant |= value_is_constant(arguments[i]);
        }
    }
    /* A wrapper's count times size is no product of varying numbers if the caller passes a constant for either. */
    if (!number.is_exact || !arguments)
        product.is_product = has_product || (number.is_product && !has_constant);
    return value_add(product, value_constant(number.offset));
}
