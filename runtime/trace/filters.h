/* Decides which calls and scopes are recorded under --mute, --skip, --only, --keep-slow, --min-duration and
 * --max-depth. Unless it says otherwise: only the owning thread, holding its guard while recording; memory from mmap
 * only; signal-safe. */
#pragma once

#include "runtime/trace/filter_state.h"

/* Call before the recording starts. Needs no guard. `never_muted` is a list of patterns, which must stay valid. */
void filters_start(const struct call_filter *wanted, const char *never_muted);

/* Call when libraries have been unloaded. The recording may have stopped. */
void filters_forget_unloaded(void);

/* Whether to open a span on top of the others. `name` is that of a scope or a manual span. */
bool filters_admit(struct thread *thread, struct open_span *span, struct text name);

/* Ends the innermost spans while they are of muted functions, whose exit hooks may never be called. */
void filters_end_muted(struct thread *thread);
