#include "tool/types/known_types.h"

GHashTable *known_types_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
}

struct known_type *known_types_find(GHashTable *table, uint64_t frames_hash)
{
    return g_hash_table_lookup(table, &frames_hash);
}

struct known_type *known_types_add(GHashTable *table, uint64_t frames_hash, struct inferred_type inferred,
                                   bool should_save)
{
    struct known_type *known = known_types_find(table, frames_hash);
    if (!known) {
        known = g_new(struct known_type, 1);
        *known = (struct known_type){.frames_hash = frames_hash, .inferred = inferred, .should_save = should_save};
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
            g_variant_builder_add(&packed, "(tttty^ay^ay)", known->frames_hash, inferred->unit_size, inferred->prefix,
                                  inferred->exact_size, inferred->shape, inferred->name ? inferred->name : "",
                                  inferred->name ? inferred->evidence : "");
    }
    return g_variant_builder_end(&packed);
}

void known_types_unpack(GHashTable *table, GVariant *packed)
{
    GVariantIter each;
    struct inferred_type inferred;
    uint64_t frames_hash;
    uint8_t shape;
    g_variant_iter_init(&each, packed);
    while (g_variant_iter_next(&each, "(tttty^&ay^&ay)", &frames_hash, &inferred.unit_size, &inferred.prefix,
                               &inferred.exact_size, &shape, &inferred.name, &inferred.evidence)) {
        bool is_known = inferred.name[0] && inferred.unit_size && shape > SHAPE_UNKNOWN && shape <= SHAPE_PREFIXED;
        inferred.shape = (enum shape)shape;
        inferred.name = intern(inferred.name);
        inferred.evidence = intern(inferred.evidence);
        known_types_add(table, frames_hash, is_known ? inferred : (struct inferred_type){0}, true);
    }
}
