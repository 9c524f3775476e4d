#include "tool/replay/labels.h"

#include <inttypes.h>

#include "settings/patterns.h"
#include "tool/capture/formatting.h"
#include "tool/symbols/function_pattern.h"

enum { MAX_SPAN_LABELS = 1 << 18 };

void label_tables_init(struct label_tables *tables)
{
    *tables = (struct label_tables){.by_definition = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                                    .by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                                    .key = g_string_new(""),
                                    .count = OTHER_SPANS_ID + 1};
}

void label_tables_clear(struct label_tables *tables)
{
    pair_map_clear(&tables->by_location, NULL);
    g_hash_table_unref(tables->by_definition);
    g_hash_table_unref(tables->by_name);
    g_string_free(tables->key, TRUE);
}

/* A static function in a header has a copy in each file that uses it, and the copies get one key. Without a line,
 * nothing tells them from different functions of one name. Returns a new string. */
static char *definition_key(struct location *location)
{
    const struct source_frame *frame = location_frames(location, NULL);
    if (frame->is_unnamed || !frame->line || !frame->file[0])
        return g_strdup_printf("%p", (void *)location);
    g_autofree char *file = frame->file[0] == '/' ? g_canonicalize_filename(frame->file, NULL) : g_strdup(frame->file);
    return g_strdup_printf("%p:%" PRIu32 ":%s", (const void *)frame->function, frame->line, file);
}

const struct label *names_function_label(struct names *names, struct location *location)
{
    struct label_tables *tables = names_labels(names);
    struct label *label = pair_map_get(&tables->by_location, (uintptr_t)location, 0);
    if (label)
        return label;
    g_autofree char *key = definition_key(location);
    label = g_hash_table_lookup(tables->by_definition, key);
    if (!label) {
        label = g_new(struct label, 1);
        *label = (struct label){text_of(location_frames(location, NULL)->function), LABEL_FUNCTION, tables->count++,
                                location};
        g_hash_table_insert(tables->by_definition, g_steal_pointer(&key), label);
    }
    pair_map_put(&tables->by_location, (uintptr_t)location, 0, label);
    return label;
}

const struct label *names_span_label(struct names *names, enum label_kind kind, struct text raw_name)
{
    struct label_tables *tables = names_labels(names);
    GString *key = g_string_append_c(g_string_truncate(tables->key, 0), (char)('0' + kind));
    append_printable(key, raw_name);
    struct label *label = g_hash_table_lookup(tables->by_name, key->str);
    if (!label && (kind != LABEL_SPAN || g_hash_table_size(tables->by_name) < MAX_SPAN_LABELS)) {
        char *kept = g_strdup(key->str);
        label = g_new(struct label, 1);
        *label = (struct label){text_of(kept + 1), kind, tables->count++, NULL};
        g_hash_table_insert(tables->by_name, kept, label);
    }
    return label;
}

void *names_describe_span(struct names *names, struct text raw_name, struct text raw_args, const struct label **label,
                          struct text *args)
{
    *label = names_span_label(names, LABEL_SPAN, raw_name);
    *args = text_of("");
    if (*label && raw_args.length == 0)
        return NULL;
    GString *storage = g_string_set_size(g_string_new(""), sizeof **label);
    append_printable(storage, raw_args);
    args->length = storage->len - sizeof **label;
    append_printable(storage, raw_name);
    struct label *own = (struct label *)(void *)g_string_free(storage, FALSE);
    args->data = (const char *)(own + 1);
    if (!*label) {
        *own = (struct label){text_of(args->data + args->length), LABEL_SPAN, OTHER_SPANS_ID, NULL};
        *label = own;
    }
    return own;
}

bool label_matches(const char *patterns, const struct label *label)
{
    if (label->location)
        return function_matches(patterns, location_frames(label->location, NULL));
    return pattern_matches(patterns, label->name.data) || patterns_match(patterns, label->name);
}
