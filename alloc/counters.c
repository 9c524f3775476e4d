/* spall_counter_begin, SPALL_ASSERT_NO_ALLOC and spall_sees_allocations.
 * A thread keeps running totals, and a counter remembers where they stood. The library never reads a counter between
 * its begin and its end, so a test that leaves early, by a return or a longjmp, cannot corrupt anything. */
#include <spall_alloc.h>

#include "alloc/assertion_failure.h"
#include "alloc/next.h"
#include "alloc/sampling.h"
#include "os/critical.h"
#include "runtime/lifecycle/lifecycle.h"
#include "runtime/output/image.h"
#include "runtime/output/message.h"

#define UNSEEN "allocations cannot be seen here, as under a sanitizer, valgrind, or the program's own malloc or new"

static OS_THREAD_LOCAL struct {
    size_t count, bytes;
    size_t open_counters;
    uintptr_t assertion; /* the address of the outermost one's variable, or 0 */
    const char *assertion_place;
} local_tls;
#define local OS_THIS_THREAD(local_tls)

/* The stack grows down, so a frame above the assertion's variable means that a longjmp has left its block. It may also
 * be another fiber's frame, and then the end of the block finds the allocation. */
static bool is_in_assertion(const struct cpu_frame *from)
{
    if (from->sp > local.assertion)
        local.assertion = 0;
    return local.assertion != 0;
}

static void count_allocation(size_t size, const struct cpu_frame *from)
{
    local.count++;
    local.bytes += size;
    if (LIKELY(!is_in_assertion(from)))
        return;
    local.assertion = 0; /* a test framework's handler of SIGABRT may allocate */
    assertion_fail(local.assertion_place, from, "%zu byte%s allocated", size, size == 1 ? " was" : "s were");
}

/* Whether valgrind leaves our malloc in place depends on its options, and shows only in a call. */
static bool valgrind_calls_us(void)
{
    void *(*volatile allocate)(size_t) = malloc;
    void (*volatile release)(void *) = free;
    sampling_set_observer(count_allocation); /* so that the call takes the slow path */
    release(allocate(1));
    sampling_set_observer(NULL);
    return image_has_condition(CONDITION_MALLOC_REACHED);
}

static bool malloc_reaches_us(void)
{
    if (!next_ensure_found() || !next_follows_us() || next_is_sanitizer())
        return false;
    return !image_has_condition(CONDITION_VALGRIND) || valgrind_calls_us();
}

bool spall_sees_allocations(void)
{
    static _Atomic enum { UNKNOWN, REACHES, BYPASSES } known;
    if (UNLIKELY(known == UNKNOWN)) {
        lifecycle_initialise(0);
        os_critical_enter();
        bool has_own_new = image_has_condition(CONDITION_OWN_NEW) && !image_has_condition(CONDITION_NEW_REACHED);
        known = malloc_reaches_us() && !has_own_new ? REACHES : BYPASSES;
        os_critical_leave();
    }
    return known == REACHES;
}

void spall_counter_begin(spall_counter_t *counter)
{
    spall_sees_allocations(); /* so that its first call is not measured */
    if (local.open_counters++ == 0)
        sampling_set_observer(count_allocation);
    *counter = (spall_counter_t){SIZE_MAX, SIZE_MAX, local.count, local.bytes, &local};
}

void spall_counter_end(spall_counter_t *counter)
{
    static _Atomic bool has_warned;
    const void *thread = counter->thread;
    counter->thread = NULL;
    if (thread != &local) {
        if (thread)
            message_say("a counter was ended by a thread that did not begin it, so it has no result");
        return;
    }
    if (local.open_counters > 0 && --local.open_counters == 0)
        sampling_set_observer(NULL);
    if (spall_sees_allocations()) {
        counter->count = local.count - counter->count_before;
        counter->bytes = local.bytes - counter->bytes_before;
    } else if (!atomic_exchange(&has_warned, true)) {
        message_say(UNSEEN ", so counters give SIZE_MAX; see spall_sees_allocations");
    }
}

spall_no_alloc_t *spall_no_alloc_begin(spall_no_alloc_t *assertion, const char *place)
{
    struct cpu_frame from = CPU_CALLER_FRAME();
    if (!spall_sees_allocations())
        assertion_fail(place, NULL, UNSEEN);
    spall_counter_begin(&assertion->counter);
    assertion->place = place;
    if (!is_in_assertion(&from)) {
        local.assertion = (uintptr_t)assertion;
        local.assertion_place = place;
    }
    return assertion;
}

void spall_no_alloc_end(spall_no_alloc_t *const *begun)
{
    spall_no_alloc_t *assertion = *begun;
    if (local.assertion == (uintptr_t)assertion)
        local.assertion = 0;
    spall_counter_end(&assertion->counter);
    if (assertion->counter.count > 0)
        assertion_fail(assertion->place, NULL, "the block allocated on another stack, or ended on another thread");
}
