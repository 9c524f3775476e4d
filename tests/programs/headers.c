/* Uses all of both headers, and is built as strict C99 and C++11, with and without SPALL_ALLOC_DISABLE. */
#include <spall_alloc.h>
#include <spall_native_auto.h>

#include <stdio.h>

typedef struct {
    int x, y;
} point;

int main(void)
{
    SPALL_SCOPE("outer");
    SPALL_SCOPE("inner");
    point *one = SPALL_NEW(point);
    point *many = SPALL_NEW_ARRAY(point, 3);
    spall_frame_t frame;
    spall_counter_t counter;
    spall_alloc_results_t results;
    spall_set_alloc_profile_limit(SPALL_DEFAULT_PROFILE_LIMIT);
    spall_name_thread("main");
    spall_name_process("headers");
    spall_set_task(one);
    if (!one || !many || !spall_start_alloc_profile_bytes(100) || !spall_start_alloc_profile(1))
        return 1;
    spall_record_alloc(many, sizeof *many, "point");
    spall_record_free(many);
    spall_stop_alloc_profile();
    results = spall_fetch_alloc_profile();
    printf("%d %d\n", (int)results.num_allocs, spall_resolve_backtrace(results.allocs, &frame, 1) > 0);
    spall_counter_begin(&counter);
    {
        SPALL_ASSERT_NO_ALLOC();
        SPALL_ASSERT_NO_ALLOC();
        if (!spall_resolve_type(results.allocs)[0] || spall_sees_allocations() != (results.num_allocs > 0))
            return 1;
    }
    spall_counter_end(&counter);
    spall_free_alloc_profile();
    free(one);
    free(many);
    return counter.count != 0;
}
