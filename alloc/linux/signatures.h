/* The functions that allocators export beyond the standard ones, and what each does with its arguments.
 * Constant data. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum effect {
    EFFECT_ALLOCATE,       /* returns a new block, which replaces any `old` one */
    EFFECT_NEW,            /* the same, but may call the new-handler and throw */
    EFFECT_REALLOCF,       /* as EFFECT_ALLOCATE, but frees `old` even if it fails */
    EFFECT_STORE,          /* stores a new block through its first argument, and returns 0 */
    EFFECT_REALLOCARR,     /* the same, and the block replaces the one that was there */
    EFFECT_XALLOCX,        /* resizes `old` in place */
    EFFECT_STRING,         /* returns a new string */
    EFFECT_WIDE_STRING,    /* returns a new wide string */
    EFFECT_STORE_STRING,   /* stores a new string through its first argument, and returns 0 */
    EFFECT_REALPATH,       /* returns a new string if its second argument is NULL */
    EFFECT_FREE,           /* frees `old` */
    EFFECT_FREE_WHOLE_HEAP /* frees blocks that it does not name */
};

struct signature {
    char name[26];
    uint8_t effect;
    uint8_t old, size, count; /* the positions of these arguments, from 1; or 0 */
};

/* Functions whose names share a prefix. */
struct family {
    const char *marker; /* a function that only this allocator defines; NULL for the one that serves malloc */
    const char *prefix;
    const struct signature *signatures; /* ends with an empty name */
    bool takes_heap;                    /* there is one more argument, before the others */
};

/* Ends with a NULL prefix. Families with the same marker are adjacent. */
extern const struct family signature_families[];
