/* A thread's stack of open calls and scopes. Every change is recorded, so the reader's stack mirrors it. A signal
 * handler may jump out at any point, so a span is pushed after its record is written and popped before. The reader can
 * then only have one span too many, which the next chunk's depth corrects.
 * Only the owning thread, holding its guard while recording; memory from mmap only; signal-safe. */
#pragma once

#include "runtime/trace/stream.h"

/* Makes room for `count` more, which may move them all. False, with the loss counted, if there is none. */
bool open_spans_reserve(struct thread *thread, size_t count);

/* These two need room reserved. */
void open_spans_push(struct thread *thread, struct open_span span, uint64_t ticks, bool resumed);
void open_spans_push_manual(struct thread *thread, struct text name, struct text args);

/* Ends one span. Those above it stay open. */
void open_spans_end(struct thread *thread, struct open_span *span, enum span_end how, uint64_t ticks);

/* Ends every span above `kept`, but for manual ones, which end only when the program says so. */
void open_spans_end_above(struct thread *thread, const struct open_span *kept, enum span_end how);

/* At the start of a stream: records again the spans that were open, or forgets them. */
void open_spans_carry_over(struct thread *thread, uint32_t depth);
