/* Caches the inferred types of the stacks whose innermost frame is in one binary. The key is a hash of the frames that
 * inference read. */
#pragma once

#include "tool/types/inferred_type.h"

struct known_type {
    uint64_t frames_hash;
    struct inferred_type inferred;
    const char *inputs; /* see inputs.h */
    bool is_current; /* inferring it again would give nothing better; false at first for a saved type with `inputs` */
    bool should_save;
};

/* Release it with g_hash_table_unref. */
GHashTable *known_types_new(void);
struct known_type *known_types_find(GHashTable *table, uint64_t frames_hash);
/* If the hash is already in the table, returns the existing entry unchanged. */
struct known_type *known_types_add(GHashTable *table, struct known_type type);

/* The GVariant type of a saved table. Each entry has the hash, then the fields of struct inferred_type: unit size,
 * prefix, exact size, shape, name (empty if unknown) and evidence. The evidence is a string pair, with any inputs. */
#define KNOWN_TYPES_TYPE "a(ttttyayay)"

/* Serialises the table for the names file. The result is a floating reference. */
GVariant *known_types_pack(GHashTable *table);
void known_types_unpack(GHashTable *table, GVariant *packed);
