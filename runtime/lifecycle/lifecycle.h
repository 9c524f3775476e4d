/* When recordings start and end: at load, at a fork, on request and at exit.
 * Any thread. Starting allocates through the dynamic loader, so only the rest is signal-safe. */
#pragma once

#include "format/layout.h"
#include "runtime/output/phase.h"

enum phase lifecycle_initialise_slow(uintptr_t caller);

/* The phase, after doing what a new image or a forked child has to do first. Other libraries' constructors run
 * before ours, so this happens on the first event. It is put off, and the phase stays unsettled, while `caller`
 * is the loader or libc is not ready. */
static inline enum phase lifecycle_initialise(uintptr_t caller)
{
    enum phase phase = phase_now();
    return LIKELY(phase == PHASE_IDLE || phase == PHASE_RECORDING) ? phase : lifecycle_initialise_slow(caller);
}

/* Gets from the loader what sampling needs, and tells whether libunwind is usable. Needs a critical section. */
bool lifecycle_load_helpers(void);

/* Differs between processes, and repeats between runs only if a seed was given. */
uint64_t lifecycle_sampling_seed(void);

/* Whether the open image is that of a child forked while the image `serial` was open. */
bool lifecycle_is_forked_from(uint32_t serial);

/* Whether a program that is started with the present environment will join the recording. */
bool lifecycle_is_inherited(void);

/* spall_auto_init and spall_auto_quit. */
bool lifecycle_open_requested(const char *timeline);
void lifecycle_close_requested(void);

/* The process is about to end. */
void lifecycle_exit(int status);
/* The process may be about to exec: gets everything into the file, and goes on recording. */
void lifecycle_sync(void);

void lifecycle_name_process(const char *name);
bool lifecycle_snapshot(const char *name);

/* Whether the program's fork handlers have run, if this process was forked. If not, its allocator may be locked. */
bool lifecycle_ran_fork_handlers(void);
