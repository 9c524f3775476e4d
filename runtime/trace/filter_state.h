/* The call filters that are in force, and what is known about each traced function.
 * Any thread; no allocation; signal-safe. */
#pragma once

#include "runtime/trace/code_table.h"
#include "runtime/trace/thread.h"

enum function_flag {
    FUNCTION_WATCHED = 1,
    FUNCTION_SKIPPED = 2,
    FUNCTION_MUTED = 4,
    FUNCTION_TAILS_TRIED = 8, /* see mute.c */
    FUNCTION_NEVER_MUTED = 16,
    FUNCTION_UNTRACED = FUNCTION_SKIPPED | FUNCTION_MUTED,
};

struct traced_function {
    struct code_entry entry;
    _Atomic uint32_t flags;
    /* Count and time of its latest calls, for --mute. Concurrent updates may be lost, which does no harm. */
    _Atomic uint32_t calls;
    _Atomic uint64_t ticks, since_ticks;
    _Atomic uintptr_t last_sites[2]; /* the call sites of its enter and exit hooks that mute.c last saw */
    struct traced_function *next_muted;
};

struct filters {
    bool are_on;
    struct call_filter wanted;
    const char *never_muted; /* the patterns of --no-mute */
    struct code_table functions;
};
extern struct filters filters OS_HIDDEN;

/* NULL if it has not been called yet. Needs no guard. */
static inline struct traced_function *filters_find(uintptr_t function)
{
    return code_table_find(&filters.functions, function);
}

static inline bool filters_leave_out(const struct traced_function *function)
{
    return function && (LOAD_RELAXED(function->flags) & FUNCTION_UNTRACED);
}

/* Whether only a watched call or scope could be recorded now. */
static inline bool filters_await_watched(const struct thread *thread)
{
    return filters.wanted.watched[0] && !thread->watch.is_open;
}

static inline bool filters_at_max_depth(const struct thread *thread)
{
    return filters.wanted.max_depth &&
           (size_t)(thread->top - thread->spans) - (thread->fiber_index != 0) >= filters.wanted.max_depth;
}
