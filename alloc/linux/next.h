/* On Linux, the program's own allocator is whichever comes after this library in load order, or one in the executable
 * that was renamed by static-allocator.symbols. Any thread. Finding it calls dlsym, once. */
#pragma once

#include "alloc/next.h"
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

/* False if the allocator is in the executable. Needs next_ensure_found. */
bool next_is_library(void);

/* The allocator's function of this name, or NULL. Needs a critical section. */
void *next_symbol(const char *name);
