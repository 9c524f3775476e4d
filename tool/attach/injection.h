/* Makes a stopped thread of another process load a library and call a function of it, and then go on as it was.
 * If this process dies at any point, the thread finishes the call and restores its own state. */
#pragma once

#include "tool/attach/target.h"
#include "tool/process/thread.h"

/* False, with the reason, if this processor is not supported. */
bool injection_is_supported(struct error *error);

struct injection {
    const char *library, *function;
    int dlopen_flags;
    void *argument; /* the function gets a pointer to a copy, which is copied back afterwards */
    size_t argument_size;
};

/* The thread must be at a safe point, and is released. Errors call the process "it". */
bool injection_run(const struct target *target, struct traced_thread *thread, const struct injection *injection,
                   uint64_t deadline_ns, struct error *error);

/* How much of the thread's stack it uses, which is about as much as a signal would. */
size_t injection_stack_need(const struct traced_thread *thread);
/* The addresses (uint64_t) at which signals have interrupted the thread, from the frames that a search of its stack
 * finds. That needs no unwind tables, but some of the frames may be left over from handlers that have returned. */
GArray *injection_interrupted_places(const struct target *target, const struct traced_thread *thread,
                                     const GArray *mappings);
/* False unless the stop has interrupted a system call that was blocked. */
bool injection_interrupted_call(const struct traced_thread *thread, struct blocked_call *call);
