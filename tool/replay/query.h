/* Which part of a capture a command asks about. */
#pragma once

#include "tool/replay/sites.h"

struct window {
    uint64_t from_ns, to_ns; /* both included; `to_ns` is UINT64_MAX for no end */
};

static inline bool window_holds(struct window window, uint64_t time_ns)
{
    return time_ns >= window.from_ns && time_ns <= window.to_ns;
}

static inline bool window_is_whole(struct window window)
{
    return window.from_ns == 0 && window.to_ns == UINT64_MAX;
}

struct query {
    struct window window;
    const char *thread, *type, *function; /* patterns, or NULL */
    uint64_t short_lifetime_ns;           /* a block freed sooner counts as churn */
    struct folding folding;
    GPtrArray *ignored;      /* lists of function patterns whose stacks are left out; or NULL */
    GPtrArray *suppressions; /* the same, in LeakSanitizer's patterns */
    uint64_t depth;          /* stacks that agree in this many frames are one group; 0 for all frames */
    bool has_depth;          /* the user chose it */
    bool inverts;            /* a tree's roots are the sites, and its branches their callers */
    const char *process;     /* a pattern, or NULL */
    const char *site;        /* FILE:LINE, a function's whole name, or both; or NULL */
    bool has_size;
    uint64_t size;
    int memory;          /* enum memory_kind: what is reported in place of the heap */
    const char *pool;    /* with MEMORY_POOL: its name, or NULL for the custom blocks that have none */
    bool hides_start_up; /* a group's stack lacks the frames that only start the process or the thread */
};

#define DEFAULT_QUERY ((struct query){.window = {0, UINT64_MAX}, .short_lifetime_ns = 1000000, .folding = {true, NULL}})
