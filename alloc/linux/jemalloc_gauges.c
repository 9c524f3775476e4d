/* Reads jemalloc's statistics, for alloc/next.h. Only from where malloc could be called; not signal-safe. */
#include "alloc/linux/next.h"
#include "backtrace/walk.h"
#include "runtime/lifecycle/fork_handlers.h"

/* The weak reference also makes the linker export mallctl from an executable that has jemalloc linked in. */
extern int mallctl(const char *name, void *old, size_t *old_size, void *new, size_t new_size) __attribute__((weak));

allocator_gauges *_Atomic next_gauges;

static void read_statistics(uint64_t bytes[GAUGE_KINDS])
{
    static const char *const names[GAUGE_KINDS] = {[GAUGE_ALLOCATED] = "stats.allocated",
                                                   [GAUGE_ACTIVE] = "stats.active",
                                                   [GAUGE_RESIDENT] = "stats.resident",
                                                   [GAUGE_RETAINED] = "stats.retained"};
    /* jemalloc refreshes its statistics only when its "epoch" is written. */
    uint64_t epoch = 1;
    if (!fork_handlers_have_run() || mallctl("epoch", NULL, NULL, &epoch, sizeof epoch) != 0)
        return;
    for (int gauge = GAUGE_ALLOCATED; gauge < GAUGE_KINDS; gauge++) {
        size_t value;
        size_t size = sizeof value;
        if (mallctl(names[gauge], &value, &size, NULL, 0) == 0)
            bytes[gauge] = value;
    }
}

enum surroundings { UNSAFE, SAFE_SO_FAR, SAFE };

/* jemalloc may hold its locks further up the stack: it starts threads, for which the loader allocates, and a signal
 * handler may have interrupted it. */
static enum surroundings search_stack(struct walk walk, int most_frames)
{
    for (int frames = 0; frames < most_frames; frames++) {
        if (!walk_step(&walk))
            return walk.rule.kind == RULE_OUTERMOST ? SAFE : SAFE_SO_FAR;
        if (walk.was_interrupted || (next_is_library() && next_contains((const void *)walk.frame.pc)))
            return UNSAFE;
    }
    return SAFE_SO_FAR;
}

static void ask(uint64_t bytes[GAUGE_KINDS])
{
    const int most_frames = 64;
    struct readable_range readable = {0};
    struct walk walk;
    walk_start(&walk, CPU_CALLER_FRAME(), &readable);
    struct walk caller = walk;
    walk_leave_library(&caller);
    /* In the executable, jemalloc's frames look like the program's. But it can only get back to us through these. */
    bool may_be_nested =
        !next_is_library() && (os_is_libc_address(caller.frame.pc) || os_is_loader_address(caller.frame.pc));
    if (!may_be_nested && search_stack(walk, most_frames) != UNSAFE)
        read_statistics(bytes);
}

static void ask_at_exit(uint64_t bytes[GAUGE_KINDS])
{
    const int most_frames = 256;
    struct readable_range readable = {0};
    struct walk walk;
    walk_start(&walk, CPU_CALLER_FRAME(), &readable);
    if (search_stack(walk, most_frames) == SAFE)
        read_statistics(bytes);
}

void next_find_gauges(void)
{
    if (mallctl && next_contains((const void *)mallctl)) {
        next_gauges = ask;
        gauges_at_exit = ask_at_exit;
    }
}
