/* Under --ring and --keep-slow a reader may have to start at any chunk, so each chunk begins by listing the spans that
 * are open. Only the owning thread, holding its guard; no allocation; signal-safe. */
#pragma once

#include "runtime/trace/thread.h"

bool span_recall_is_needed(void);

/* Writes as many of the innermost spans as fit into `room` bytes, at the start of the empty buffer for calls.
 * Returns the end of the records, which the caller commits. */
uint8_t *span_recall_write(struct thread *thread, size_t room);
