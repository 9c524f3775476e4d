#include "tool/types/known_types.h"

GHashTable *known_types_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
}

struct known_type *known_types_find(GHashTable *table, uint64_t frames_hash)
{
    return g_hash_table_lookup(table, &frames_hash);
}

struct known_type *known_types_add(GHashTable *table, uint64_t frames_hash, struct type_verdict verdict,
                                   bool is_lasting)
{
    struct known_type *known = known_types_find(table, frames_hash);
    if (!known) {
        known = g_new(struct known_type, 1);
        *known = (struct known_type){.frames_hash = frames_hash, .verdict = verdict, .is_lasting = is_lasting};
        g_hash_table_insert(table, &known->frames_hash, known);
    }
    return known;
}

GVariant *known_types_pack(GHashTable *table)
{
    GVariantBuilder packed;
    GHashTableIter each;
    g_variant_builder_init(&packed, G_VARIANT_TYPE(VERDICTS_TYPE));
    g_hash_table_iter_init(&each, table);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        const struct known_type *known = value;
        const struct type_verdict *verdict = &known->verdict;
        if (known->is_lasting)
            g_variant_builder_add(&packed, "(tttty^ay^ay)", known->frames_hash, verdict->unit_size, verdict->prefix,
                                  verdict->exact_size, verdict->shape, verdict->name ? verdict->name : "",
                                  verdict->name ? verdict->evidence : "");
    }
    return g_variant_builder_end(&packed);
}

void known_types_unpack(GHashTable *table, GVariant *packed)
{
    GVariantIter each;
    struct type_verdict verdict;
    uint64_t frames_hash;
    uint8_t shape;
    g_variant_iter_init(&each, packed);
    while (g_variant_iter_next(&each, "(tttty^&ay^&ay)", &frames_hash, &verdict.unit_size, &verdict.prefix,
                               &verdict.exact_size, &shape, &verdict.name, &verdict.evidence)) {
        bool is_known = verdict.name[0] && verdict.unit_size && shape > SHAPE_UNKNOWN && shape <= SHAPE_UNCOUNTED;
        verdict.shape = (enum shape)shape;
        verdict.name = intern(verdict.name);
        verdict.evidence = intern(verdict.evidence);
        known_types_add(table, frames_hash, is_known ? verdict : (struct type_verdict){0}, true);
    }
}
