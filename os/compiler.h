/* Short names for the compiler features that the library uses. */
#pragma once

#include <stdatomic.h>

#include "os/system.h"

#define OS_ALWAYS_INLINE inline __attribute__((always_inline))
#define OS_NOINLINE __attribute__((noinline))
/* For code that TSan calls while it starts, in the tests that build this library with it. */
#define OS_NO_TSAN __attribute__((no_sanitize("thread")))
#define OS_PRINTF(format_index) __attribute__((format(OS_PRINTF_STYLE, format_index, (format_index) + 1)))

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define OS_ASSUME(condition) ((condition) ? (void)0 : __builtin_unreachable())

#define LOAD_RELAXED(object) atomic_load_explicit(&(object), memory_order_relaxed)
#define STORE_RELAXED(object, value) atomic_store_explicit(&(object), value, memory_order_relaxed)
/* For a word that a fast path reads once. gcc does not fold an atomic load into the instruction that uses it. */
#define LOAD_FOLDED(object) (*(const __typeof__(+(object)) *)&(object))
#define LOAD_ACQUIRE(object) atomic_load_explicit(&(object), memory_order_acquire)
#define STORE_RELEASE(object, value) atomic_store_explicit(&(object), value, memory_order_release)
/* Orders this thread's accesses as seen by its own signal handlers, or after it is killed. */
#define SIGNAL_FENCE() atomic_signal_fence(memory_order_seq_cst)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
