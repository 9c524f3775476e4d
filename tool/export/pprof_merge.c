#include "tool/export/pprof_merge.h"

#include "format/checksum.h"

#define MIXED_LABEL "several"

/* Node[] for Node[12]. */
static const char *without_length(const char *type)
{
    const char *bracket = strrchr(type, '[');
    if (!bracket || strcmp(bracket + 1 + strspn(bracket + 1, G_CSET_DIGITS), "]") != 0)
        return type;
    g_autofree char *family = g_strdup_printf("%.*s[]", (int)(bracket - type), type);
    return intern(family);
}

struct row_key {
    const void *place, *file, *type, *thread, *process;
    uint64_t position, size, keeps;
};

static guint hash_key(const void *key)
{
    return (guint)checksum(key, sizeof(struct row_key), 0);
}

static gboolean are_equal_keys(const void *first, const void *second)
{
    return memcmp(first, second, sizeof(struct row_key)) == 0;
}

static struct row_key key_of(const struct pprof_row *row, enum pprof_merging merging)
{
    struct row_key key = {.keeps = row->keeps};
    if (row->keeps == KEEPS_NOTHING)
        return key;
    struct frame_cursor cursor = row->site;
    const struct source_frame *site = row->keeps == KEEPS_SITE ? frame_cursor_next(&cursor) : NULL;
    key.place = site ? (const void *)site->function : row->site.node;
    key.file = site ? site->file : NULL;
    key.position = site ? site->line : row->site.inline_level;
    key.type = merging >= MERGE_SIZES ? without_length(row->type) : row->type;
    key.size = merging >= MERGE_SIZES ? 0 : row->size;
    key.thread = merging >= MERGE_THREADS ? NULL : row->thread;
    key.process = merging >= MERGE_THREADS ? NULL : row->process;
    return key;
}

static void add_row(struct pprof_row *sum, const struct pprof_row *row)
{
    for (int i = 0; i < PPROF_VALUES; i++)
        sum->values[i] += row->values[i];
    if (sum->type != row->type)
        sum->type = row->keeps == KEEPS_NOTHING ? intern(MIXED_LABEL) : without_length(row->type);
    sum->thread = sum->thread == row->thread ? row->thread : intern(MIXED_LABEL);
    sum->process = sum->process == row->process ? row->process : intern(MIXED_LABEL);
    sum->size = sum->size == row->size ? row->size : PPROF_MIXED_SIZE;
}

bool pprof_merge_rows(GArray *rows, enum pprof_merging merging)
{
    g_autoptr(GHashTable) sums = g_hash_table_new_full(hash_key, are_equal_keys, g_free, NULL);
    guint count = 0;
    EACH_ROW (row, rows) {
        struct row_key key = key_of(row, merging);
        struct pprof_row *sum = g_hash_table_lookup(sums, &key);
        if (sum) {
            add_row(sum, row);
            continue;
        }
        sum = memmove(&g_array_index(rows, struct pprof_row, count++), row, sizeof *row);
        g_hash_table_insert(sums, g_memdup2(&key, sizeof key), sum);
    }
    bool has_merged = count < rows->len;
    g_array_set_size(rows, count);
    return has_merged;
}

static int compare_shares(const void *first, const void *second)
{
    double a = ((const struct pprof_row *)first)->share, b = ((const struct pprof_row *)second)->share;
    return (a < b) - (a > b);
}

void pprof_sort_rows(GArray *rows)
{
    double totals[PPROF_VALUES] = {0};
    EACH_ROW (row, rows)
        for (int i = 0; i < PPROF_VALUES; i++)
            totals[i] += row->values[i];
    EACH_ROW (row, rows) {
        row->share = 0;
        for (int i = 0; i < PPROF_VALUES; i++)
            row->share = MAX(row->share, totals[i] > 0 ? row->values[i] / totals[i] : 0);
    }
    g_array_sort(rows, compare_shares);
}

unsigned pprof_limit_array_lengths(GArray *rows, unsigned max_lengths)
{
    g_autoptr(GHashTable) families = g_hash_table_new(NULL, NULL); /* by type */
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);   /* by family */
    g_autoptr(GHashTable) replaced = g_hash_table_new(NULL, NULL);
    EACH_ROW (row, rows) {
        if (g_hash_table_contains(families, row->type))
            continue;
        void *family = (void *)without_length(row->type);
        g_hash_table_insert(families, (void *)row->type, family);
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, family)) + (family != row->type);
        g_hash_table_insert(counts, family, GUINT_TO_POINTER(count));
    }
    EACH_ROW (row, rows) {
        const char *family = g_hash_table_lookup(families, row->type);
        if (family != row->type && GPOINTER_TO_UINT(g_hash_table_lookup(counts, family)) > max_lengths) {
            g_hash_table_add(replaced, (void *)row->type);
            row->type = family;
        }
    }
    return g_hash_table_size(replaced);
}

unsigned pprof_limit_label(GArray *rows, size_t label_offset, unsigned max_values)
{
    g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) replaced = g_hash_table_new(NULL, NULL);
    EACH_ROW (row, rows) {
        const char **label = &G_STRUCT_MEMBER(const char *, row, label_offset);
        if (g_hash_table_size(kept) < max_values || g_hash_table_contains(kept, *label)) {
            g_hash_table_add(kept, (void *)*label);
        } else {
            g_hash_table_add(replaced, (void *)*label);
            *label = intern(MIXED_LABEL);
        }
    }
    return g_hash_table_size(replaced);
}
