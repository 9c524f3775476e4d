/* The interface of spall's auto-tracing header, implemented by libspall-alloc. A program written for that header
 * needs only to be rebuilt against this one, and its recording gains sampled allocations.
 * Any thread may call these functions. They preserve errno. Only spall_auto_init allocates memory, which it does
 * through the dynamic loader. */
#ifndef SPALL_AUTO_H
#define SPALL_AUTO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* spall's header defines the macros below, and programs rely on them. */
#ifdef _WIN32
#define SPALL_IS_LINUX 0
#define SPALL_IS_WINDOWS 1
#else
#define SPALL_IS_LINUX 1
#define SPALL_IS_WINDOWS 0
#endif
#define SPALL_IS_DARWIN 0
#ifdef __aarch64__
#define SPALL_IS_X64 0
#define SPALL_IS_ARM64 1
#else
#define SPALL_IS_X64 1
#define SPALL_IS_ARM64 0
#endif
#define SPALL_IS_GCC 1
#ifdef __clang__
#define SPALL_IS_CLANG 1
#else
#define SPALL_IS_CLANG 0
#endif
#ifdef __cplusplus
#define SPALL_IS_CPP 1
#ifndef _Thread_local
#define _Thread_local thread_local
#endif
#else
#define SPALL_IS_CPP 0
#endif

#define SPALL_DEFAULT_BUFFER_SIZE (32 << 20)
#define SPALL_MIN(x, y) ((x) < (y) ? (x) : (y))
#define SPALL_MAX(x, y) ((x) > (y) ? (x) : (y))

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Opens a recording whose timeline will be at `path`, with the SPALL_ALLOC_* settings. If `spall-alloc run` or
 * SPALL_ALLOC_OUTPUT has already named a recording, that recording continues instead. Returns false if `path` cannot
 * be written. */
bool spall_auto_init(const char *path);
/* Ends the recording that spall_auto_init opened, and writes its timeline. This also happens at exit. */
void spall_auto_quit(void);

/* Sets the id that the timeline shows for this thread, and turns call tracing on for it. Optional, since every thread
 * is traced anyway. Returns false if this thread has already called it, or if `buffer_size` is under 512. The size is
 * otherwise ignored. */
bool spall_auto_thread_init(uint32_t thread_id, size_t buffer_size);
/* Ends this thread's open spans, and turns call tracing off for it. */
void spall_auto_thread_quit(void);

/* Begin and end a manual span, which may begin in one function and end in another. `name` and `args` are copied, up to
 * 4,096 bytes each. */
bool spall_auto_buffer_begin(const char *name, signed long name_length, const char *args, signed long args_length);
bool spall_auto_buffer_end(void);
/* Makes sure that this thread's events are in the capture. */
bool spall_auto_buffer_flush(void);

/* Turns call tracing on or off for this thread. Its manual spans, scopes and allocations are recorded either way. */
void spall_auto_set_thread_instrumenting(bool is_on);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif

/* The implementation is in the library. This section only provides the includes and macros that spall's header also
 * gives to a file that defines SPALL_AUTO_IMPLEMENTATION. */
#if defined(SPALL_AUTO_IMPLEMENTATION) && !defined(SPALL_AUTO_IMPLEMENTED_H)
#define SPALL_AUTO_IMPLEMENTED_H

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#ifdef _WIN32
#include <process.h>
#include <windows.h>
#else
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

#ifdef __cplusplus
#include <atomic>
#define Spall_Atomic(T) std::atomic<T>
#else
#include <stdatomic.h>
#define Spall_Atomic(T) _Atomic(T)
#endif

#define SPALL_NOINSTRUMENT __attribute__((no_instrument_function))
#define SPALL_FN static SPALL_NOINSTRUMENT
#define SPALL_FORCE_INLINE inline __attribute__((always_inline))
#define SPALL_FORCE_NOINLINE __attribute__((noinline))

#endif
