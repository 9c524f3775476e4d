/* The open spans of fibers that are not running, kept until some thread resumes them.
 * Any thread, holding its guard; memory from mmap only. */
#pragma once

#include "runtime/trace/thread.h"

/* Whether any thread has run on a stack other than its own. */
extern _Atomic bool fibers_are_in_use OS_HIDDEN;

/* Keeps copies of the calls and scopes among `count` spans, in place of any kept before for that stack. */
void fibers_park(uintptr_t stack_id, const struct open_span *spans, size_t count);

size_t fibers_parked_count(uintptr_t stack_id);

/* Moves up to `capacity` of a stack's spans out, outermost first, and returns how many. */
size_t fibers_take(uintptr_t stack_id, struct open_span *spans, size_t capacity);
