#include "tool/types/bindings.h"

#include "tool/types/decoder.h"

/* The bindings of a stretch of code are picked, on first use, from those of the longer stretch around it. */
static const uint64_t stretch_sizes[] = {16384, 2048, 128};
enum { MAX_UNINDEXED = 32 };

struct bindings {
    GPtrArray *all;
    GHashTable *stretches;                          /* of arrays, by the stretch's middle address */
    GHashTable *fixed_sizes[GENERAL_REGISTERS + 1]; /* by offset; the last is for the CFA */
};

struct bindings *bindings_new(void)
{
    struct bindings *bindings = g_new0(struct bindings, 1);
    bindings->all = g_ptr_array_new_with_free_func(g_free);
    return bindings;
}

void bindings_free(struct bindings *bindings)
{
    for (size_t i = 0; i < G_N_ELEMENTS(bindings->fixed_sizes); i++)
        g_clear_pointer(&bindings->fixed_sizes[i], g_hash_table_unref);
    g_clear_pointer(&bindings->stretches, g_hash_table_unref);
    g_ptr_array_unref(bindings->all);
    g_free(bindings);
}

uint64_t bindings_fixed_size(const struct bindings *bindings, uint8_t base, int64_t offset)
{
    GHashTable *sizes = bindings->fixed_sizes[MIN(base, GENERAL_REGISTERS)];
    return sizes ? GPOINTER_TO_SIZE(g_hash_table_lookup(sizes, GSIZE_TO_POINTER(offset))) : 0;
}

void bindings_add(struct bindings *bindings, const struct binding *binding)
{
    g_ptr_array_add(bindings->all, g_memdup2(binding, sizeof *binding));
    if (!binding->has_fixed_location || binding->size <= bindings_fixed_size(bindings, binding->base, binding->offset))
        return;
    GHashTable **sizes = &bindings->fixed_sizes[MIN(binding->base, GENERAL_REGISTERS)];
    if (!*sizes)
        *sizes = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(*sizes, GSIZE_TO_POINTER(binding->offset), GSIZE_TO_POINTER(binding->size));
}

const GPtrArray *bindings_all(struct bindings *bindings)
{
    return bindings->all;
}

const GPtrArray *bindings_near(struct bindings *bindings, uint64_t address)
{
    GPtrArray *around = bindings->all;
    for (size_t i = 0; i < G_N_ELEMENTS(stretch_sizes) && around->len > MAX_UNINDEXED; i++) {
        uint64_t first = address & ~(stretch_sizes[i] - 1), last = first + stretch_sizes[i] - 1;
        void *key = GSIZE_TO_POINTER(first + stretch_sizes[i] / 2);
        if (!bindings->stretches)
            bindings->stretches = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
        GPtrArray *within = g_hash_table_lookup(bindings->stretches, key);
        if (!within) {
            g_hash_table_insert(bindings->stretches, key, within = g_ptr_array_new());
            EACH_BINDING (binding, around)
                if (binding->start <= last && MAX(binding->start, binding->end) >= first)
                    g_ptr_array_add(within, binding);
        }
        around = within;
    }
    return around;
}
