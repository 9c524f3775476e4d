#include "alloc/logarithm.h"

#include <stdint.h>
#include <string.h>

#define LN_2 0.69314718055994530942
#define SQRT_2 1.41421356237309504880

enum { MANTISSA_BITS = 52, EXPONENT_BIAS = 1023 };

/* ln((1 + s) / (1 - s)) by its series, for |s| under 0.18. */
static double log_of_ratio(double s)
{
    static const double odd_inverses[] = {1.0 / 21, 1.0 / 19, 1.0 / 17, 1.0 / 15, 1.0 / 13, 1.0 / 11,
                                          1.0 / 9,  1.0 / 7,  1.0 / 5,  1.0 / 3,  1};
    double sum = 0;
    for (size_t i = 0; i < sizeof odd_inverses / sizeof *odd_inverses; i++)
        sum = sum * (s * s) + odd_inverses[i];
    return 2 * s * sum;
}

double natural_log(double x)
{
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    int exponent = (int)(bits >> MANTISSA_BITS) - EXPONENT_BIAS;
    bits = (bits & ((UINT64_C(1) << MANTISSA_BITS) - 1)) | (uint64_t)EXPONENT_BIAS << MANTISSA_BITS;
    double mantissa;
    memcpy(&mantissa, &bits, sizeof mantissa);
    if (mantissa > SQRT_2) {
        mantissa /= 2;
        exponent++;
    }
    return exponent * LN_2 + log_of_ratio((mantissa - 1) / (mantissa + 1));
}

double log_of_complement(double p)
{
    /* 1 - p would round a small p away. */
    return p < 0.25 ? log_of_ratio(-p / (2 - p)) : natural_log(1 - p);
}

double complement_of_exp(double x)
{
    if (x > 40)
        return 1;
    int halvings = 0;
    for (; x > 0x1p-6; halvings++)
        x /= 2;
    double result = 0;
    for (int term = 8; term > 0; term--)
        result = x / term * (1 - result);
    /* 1 - exp(-2x) = r (2 - r), where r = 1 - exp(-x). */
    for (; halvings > 0; halvings--)
        result *= 2 - result;
    return result;
}
