/* The filters that depend on how long a span lasts: --min-duration, --keep-slow and --mute.
 * Only the owning thread, holding its guard while recording; memory from mmap only; signal-safe. */
#pragma once

#include "runtime/trace/filter_state.h"

/* Call just before a span's first record, with room for that reserved. */
void span_filter_begin(struct thread *thread, struct open_span *span, uint64_t ticks, bool is_resumed);

/* Call as a span ends. True if its records are to be removed from the stream. */
bool span_filter_end(struct thread *thread, struct open_span *span, enum span_end how, uint64_t ticks);
