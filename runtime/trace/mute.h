/* --mute: finds the functions that are tiny and hot, and turns off the instructions that call the hooks for them.
 * Any thread; memory from mmap only; signal-safe. */
#pragma once

#include "runtime/trace/filter_state.h"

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
