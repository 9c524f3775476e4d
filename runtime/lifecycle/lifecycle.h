/* Initialises the library in a new process image or a forked child, which starts a recording if the environment asks
 * for one. runtime/output/phase.c has the states. Any thread. The first initialisation of an image may allocate, in
 * dlsym; everything after it is signal-safe. */
#pragma once

#include "os/critical.h"
#include "runtime/trace/guard.h"

enum phase lifecycle_initialise_slow(uintptr_t caller);

/* Initialises if that has not been done, and returns the phase. Every entry point calls it, because other libraries'
 * constructors run before ours. It does nothing while `caller` is the loader or libc is not ready. */
static inline enum phase lifecycle_initialise(uintptr_t caller)
{
    enum phase phase = phase_now();
    return LIKELY(phase == PHASE_IDLE || phase == PHASE_RECORDING) ? phase : lifecycle_initialise_slow(caller);
}

/* guard_enter_recording, for an entry point that may be the first. */
static inline struct thread *lifecycle_initialise_and_enter(struct cpu_frame from)
{
    return lifecycle_initialise(from.pc) == PHASE_RECORDING ? guard_enter_recording(from) : NULL;
}
