#include "tool/types/known_types.h"

#include "tool/symbols/string_pair.h"

GHashTable *known_types_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
}

struct known_type *known_types_find(GHashTable *table, uint64_t frames_hash)
{
    return g_hash_table_lookup(table, &frames_hash);
}

struct known_type *known_types_add(GHashTable *table, struct known_type type)
{
    struct known_type *known = known_types_find(table, type.frames_hash);
    if (!known) {
        known = g_memdup2(&type, sizeof type);
        g_hash_table_insert(table, &known->frames_hash, known);
    }
    return known;
}

GVariant *known_types_pack(GHashTable *table)
{
    GVariantBuilder packed;
    GHashTableIter each;
    g_variant_builder_init(&packed, G_VARIANT_TYPE(KNOWN_TYPES_TYPE));
    g_hash_table_iter_init(&each, table);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        const struct known_type *known = value;
        const struct inferred_type *inferred = &known->inferred;
        if (known->should_save)
            g_variant_builder_add(&packed, "(tttty^ay@ay)", known->frames_hash, inferred->unit_size, inferred->prefix,
                                  inferred->exact_size, inferred->shape, inferred->name ? inferred->name : "",
                                  string_pair_pack(inferred->name ? inferred->evidence : NULL, known->inputs));
    }
    return g_variant_builder_end(&packed);
}

void known_types_unpack(GHashTable *table, GVariant *packed)
{
    GVariantIter each;
    struct known_type known = {.should_save = true};
    struct inferred_type *inferred = &known.inferred;
    uint8_t shape;
    g_variant_iter_init(&each, packed);
    for (GVariant *evidence;
         g_variant_iter_next(&each, "(tttty^&ay@ay)", &known.frames_hash, &inferred->unit_size, &inferred->prefix,
                             &inferred->exact_size, &shape, &inferred->name, &evidence);) {
        inferred->shape = (enum shape)shape;
        inferred->name = intern(inferred->name);
        inferred->evidence = string_pair_unpack(evidence, &known.inputs);
        if (!inferred->name[0] || !inferred->unit_size || shape == SHAPE_UNKNOWN || shape > SHAPE_PREFIXED)
            *inferred = (struct inferred_type){0};
        known.is_current = !known.inputs;
        known_types_add(table, known);
        g_variant_unref(evidence);
    }
}
