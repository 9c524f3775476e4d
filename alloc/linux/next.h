/* The program's own allocator: whichever comes after this library in load order, or one in the executable that
 * was renamed by static-allocator.symbols.
 * Any thread. Finding it calls dlsym, once. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "os/compiler.h"
#include "os/loader.h"

struct allocator {
    void *(*malloc)(size_t);
    void (*free)(void *);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    void *(*aligned_alloc)(size_t, size_t);
    void *(*memalign)(size_t, size_t);
    int (*posix_memalign)(void **, size_t, size_t);
    void *(*valloc)(size_t);
    void *(*pvalloc)(size_t);
    /* realloc again, for a call that is not sampled. If need be, it sets next_is_running. */
    void *(*plain_realloc)(void *, size_t);
    void *(*mmap)(void *, size_t, int, int, int, int64_t);
    int (*munmap)(void *, size_t);
    void *(*mremap)(void *, size_t, size_t, int, ...);
};

/* Only `free` may be called before next_ensure_found has returned true. */
extern struct allocator next_allocator OS_HIDDEN;
extern _Atomic bool next_is_found OS_HIDDEN;

/* Set around calls into the allocator, so that a block is not counted twice when one of its functions calls another. */
extern OS_THREAD_LOCAL bool next_is_running OS_HIDDEN;

bool next_find(void);

/* Finds the allocator if that has not been done. False only for an allocation that the search itself makes. */
static inline bool next_ensure_found(void)
{
    return LIKELY(LOAD_ACQUIRE(next_is_found)) || next_find();
}

/* Whether calls of malloc reach this library first. Needs next_ensure_found. */
bool next_follows_us(void);

/* Whether `address` lies in the same library as the allocator, and that is not libc. Needs next_ensure_found. */
bool next_contains(const void *address);

/* That library, or zero. */
const struct os_object *next_library(void);

/* Registers the library of an allocator whose own functions are hooked. False if there are too many. At start-up. */
bool next_add_allocator(const struct os_object *library);
/* Whether `address` lies in such a library. */
bool next_is_hooked_code(uintptr_t address);
/* Whether a mapping that the code at `address` makes is for blocks that we see. Needs next_ensure_found. */
bool next_maps_heap_at(uintptr_t address);

/* Notes that the operator new with this code seems to bypass us. At start-up. */
void next_suspect_new(uintptr_t start, uintptr_t end);
/* Call it with each sample's backtrace, which may prove that suspicion wrong. */
void next_notice_backtrace(const uint64_t *frames, size_t count);

/* False if the allocator is in the executable. Needs next_ensure_found. */
bool next_is_library(void);

/* The allocator's function of this name, or NULL. Needs a critical section. */
void *next_symbol(const char *name);
