/* Debian has neither cmocka nor GLib for mingw. This is the little of them that the library's unit tests use. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define fail_msg(...) (printf(__VA_ARGS__), printf("\n%s:%d: failed\n", __FILE__, __LINE__), exit(EXIT_FAILURE))
#define assert_true(condition) ((condition) ? (void)0 : fail_msg("%s", #condition))
#define assert_false(condition) assert_true(!(condition))
#define assert_null(pointer) assert_true((pointer) == NULL)
#define assert_int_equal(a, b) assert_true((uint64_t)(a) == (uint64_t)(b))
#define assert_string_equal(a, b) (strcmp(a, b) == 0 ? (void)0 : fail_msg("'%s' is not '%s'", a, b))

struct CMUnitTest {
    const char *name;
    void (*run)(void **state);
};
/* clang-format off */
#define cmocka_unit_test(function) {#function, function}
/* clang-format on */
#define cmocka_run_group_tests(tests, set_up, tear_down) run_tests(tests, G_N_ELEMENTS(tests))

static inline int run_tests(const struct CMUnitTest *tests, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        tests[i].run(NULL);
        printf("[       OK ] %s\n", tests[i].name);
    }
    return 0;
}

#define G_GNUC_UNUSED __attribute__((unused))
#define G_N_ELEMENTS(array) (sizeof(array) / sizeof *(array))
#define g_autofree
#define g_autoptr(type) type *
#define g_new0(type, count) ((type *)calloc(count, sizeof(type)))

typedef uint32_t guint32;
typedef uint64_t GRand;

static inline GRand *g_rand_new_with_seed(uint32_t seed)
{
    GRand *random = g_new0(GRand, 1);
    *random = seed;
    return random;
}

static inline uint32_t g_rand_int(GRand *random)
{
    *random = *random * UINT64_C(6364136223846793005) + 1;
    return (uint32_t)(*random >> 32);
}

#define g_rand_boolean(random) (g_rand_int(random) >> 31)
#define g_rand_int_range(random, first, end) ((first) + g_rand_int(random) % ((end) - (first)))
