/* --mute: finds the functions that are tiny and hot, and turns off the instructions that call the hooks for them.
 * Any thread; memory from mmap only; signal-safe. */
#pragma once

#include "runtime/trace/filter_state.h"

enum { MUTE_RUN_LENGTH = 1000 };

/* Also held while the code of a running program is changed. */
extern struct os_lock mute_lock OS_HIDDEN;

/* The part of mute_count_call that is enough for most calls. The second returns the time of the run so far. */

static OS_ALWAYS_INLINE bool mute_is_about_to_decide(const struct traced_function *function)
{
    return LOAD_RELAXED(function->calls) + 1 >= MUTE_RUN_LENGTH;
}

static OS_ALWAYS_INLINE uint64_t mute_add_call(struct traced_function *function, uint64_t start_ticks, uint64_t ticks)
{
    uint32_t calls = LOAD_RELAXED(function->calls) + 1;
    if (calls == 1)
        STORE_RELAXED(function->since_ticks, start_ticks);
    else
        ticks += LOAD_RELAXED(function->ticks);
    STORE_RELAXED(function->ticks, ticks);
    STORE_RELAXED(function->calls, calls < MUTE_RUN_LENGTH ? calls : 0);
    return ticks;
}

/* These three need the guard, while recording. */

void mute_count_call(struct traced_function *function, uint64_t start_ticks, uint64_t ticks);

/* For every hook of a function that is traced. `site` is where the hook returns to. */
void mute_note_site(uintptr_t site, uintptr_t function);

/* For every hook of one that is not. `site` is 0 if the function jumped to the hook as its last act. */
void mute_patch_site(uintptr_t site, struct traced_function *function, uintptr_t hook);

/* Whether mute_patch_site has anything left to try. Needs no guard. */
bool mute_can_patch(uintptr_t site, const struct traced_function *function);

/* Records the functions that are already muted in a new image. */
void mute_write_notes(void);

void mute_forget_sites(bool (*is_gone)(struct code_entry *entry));
