/* The call hooks of a tracer that the program has in a library after ours. It gets every call, after we have.
 * Any thread; no allocation. Signal-safe once other_tracer_find has run, which the library's constructor sees to. */
#pragma once

#include <stdbool.h>

#include "os/compiler.h"

typedef void call_hook(void *function, void *return_address);

struct other_tracer {
    _Atomic bool is_absent; /* false until it has been looked for. Only if true may the hooks take their fast path */
    _Atomic bool is_known;
    call_hook *_Atomic enter, *_Atomic exit; /* or NULL */
};
extern struct other_tracer other_tracer OS_HIDDEN;

void other_tracer_find(void);

static inline bool other_tracer_is_absent(void)
{
    return LOAD_RELAXED(other_tracer.is_absent);
}
