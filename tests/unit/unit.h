/* What every unit test includes: cmocka, and a seeded source of random numbers. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#ifdef _WIN32
#include "tests/unit/windows/stand_ins.h"
#else
#include <cmocka.h>
#include <glib.h>
#endif

#define TEST(name) static void name(void **state G_GNUC_UNUSED)

/* Of any magnitude, so that every length of varint turns up. */
static inline uint64_t random_word(GRand *random)
{
    uint64_t word = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
    return word >> g_rand_int_range(random, 0, 64);
}

static inline uint32_t random_below(GRand *random, uint32_t limit)
{
    return g_rand_int(random) % limit;
}
