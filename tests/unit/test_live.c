#include "tests/unit/unit.h"

#include <pthread.h>

#include "alloc/live.h"

enum { THREADS = 4, KEYS = 20000, STEPS = 200000 };

static uintptr_t key_of(uintptr_t thread, uint32_t index)
{
    /* The threads' keys interleave, so that they share shards and filter counters. */
    return live_key((void *)(0x10000 + 16 * ((index / 2) * THREADS + thread)), index % 2);
}

/* Returns how often the table disagreed with a plain array. */
static void *play(void *thread)
{
    g_autofree uint64_t *ids = g_new0(uint64_t, KEYS);
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)(uintptr_t)thread);
    uintptr_t mistakes = 0;
    for (uint64_t step = 1; step <= STEPS + KEYS; step++) {
        uint32_t index = step <= STEPS ? random_below(random, KEYS) : (uint32_t)(step - STEPS - 1);
        uintptr_t key = key_of((uintptr_t)thread, index);
        uint64_t found = 0;
        bool puts = step <= STEPS && g_rand_boolean(random);
        mistakes += ids[index] && !live_may_hold((void *)key);
        if (puts)
            mistakes += !live_put(1, key, step, &found);
        else
            found = live_take(1, key);
        mistakes += found != ids[index];
        ids[index] = puts ? step : 0;
    }
    return (void *)mistakes;
}

TEST(threads_agree_with_a_model_and_leave_the_filter_clean)
{
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, play, (void *)i);
    for (int i = 0; i < THREADS; i++) {
        void *mistakes;
        pthread_join(threads[i], &mistakes);
        assert_null(mistakes);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(live_filter); i++)
        assert_int_equal(live_filter[i], 0);
}

TEST(a_saturated_counter_hides_no_entry)
{
    const uintptr_t same_counter = (uintptr_t)1 << 44;
    uint64_t replaced;
    for (uint64_t i = 1; i <= 600; i++)
        assert_true(live_put(1, i * same_counter, i, &replaced));
    for (uint64_t i = 1; i <= 600; i++) {
        assert_true(live_may_hold((void *)(i * same_counter)));
        assert_int_equal(live_take(1, i * same_counter), i);
    }
}

TEST(a_new_recording_forgets_the_last)
{
    uint64_t replaced;
    assert_true(live_put(1, 0x5000, 7, &replaced));
    assert_int_equal(live_take(2, 0x5000), 0);
    assert_false(live_may_hold((void *)0x5000));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_agree_with_a_model_and_leave_the_filter_clean),
        cmocka_unit_test(a_saturated_counter_hides_no_entry),
        cmocka_unit_test(a_new_recording_forgets_the_last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
