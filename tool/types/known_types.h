/* The verdicts on the stacks that start in one binary, by a hash of the frames that each depends on. */
#pragma once

#include "tool/types/inferred_type.h"

struct known_type {
    uint64_t frames_hash;
    struct inferred_type inferred;
    bool should_save; /* worth saving: nothing was missing that could change it */
};

/* Release it with g_hash_table_unref. */
GHashTable *known_types_new(void);
struct known_type *known_types_find(GHashTable *table, uint64_t frames_hash);
/* Returns the earlier one, if there is one. */
struct known_type *known_types_add(GHashTable *table, uint64_t frames_hash, struct inferred_type inferred,
                                   bool should_save);

/* A hash of a stack's innermost frames, then the fields of struct type_verdict: unit size, prefix, exact size, shape,
 * name (empty if unknown) and evidence. */
#define KNOWN_TYPES_TYPE "a(ttttyayay)"

/* As the names file has them. The result is floating. */
GVariant *known_types_pack(GHashTable *table);
void known_types_unpack(GHashTable *table, GVariant *packed);
