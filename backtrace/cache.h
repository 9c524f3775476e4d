/* Takes a thread's backtraces, and caches the last one. Its outer frames are reused if every stack word that they were
 * derived from is unchanged. The result equals a full walk, and is faster because those loads are independent.
 * Only the owning thread; no allocation; signal-safe. */
#pragma once

#include "backtrace/walk.h"

enum { BACKTRACE_CAPACITY = 1024 };

enum backtrace_end { BACKTRACE_WHOLE, BACKTRACE_TOO_DEEP, BACKTRACE_BROKEN };

struct backtrace {
    /* Return addresses, innermost first, without this library's. The pc of a frame that a signal interrupted is stored
     * plus one, so that subtracting one is right for every entry. Valid until the cache's next use. */
    const uint64_t *frames;
    uint32_t count;
    uint32_t reused; /* outer frames that are the same as in the last one */
    enum backtrace_end end;
};

/* How a frame was reached from its callee. */
struct cached_frame {
    uintptr_t sp, fp;
    uintptr_t pc_at;   /* where its return address was read */
    int32_t fp_at;     /* likewise, from `sp`; or 0 if the callee had not changed it */
    bool needs_fp;     /* to find this frame's caller, or a later one */
    bool any_needs_fp; /* this frame, or one further out */
};

/* Zero is an empty cache. Cached frames fill the end of the arrays, and new ones are collected at the start. */
struct backtrace_cache {
    uint32_t kept;
    uint32_t rules_version;
    uint64_t frames[BACKTRACE_CAPACITY];
    struct cached_frame steps[BACKTRACE_CAPACITY];
};

struct backtrace backtrace_collect(struct backtrace_cache *cache, const struct cpu_frame *start,
                                   struct readable_range *readable);
