#include "tool/viewer/data/payload.h"

#include <string.h>
#include <zlib.h>

#include "tool/report/json.h"
#include "tool/symbols/short_names.h"

/* Higher levels take several times as long, to save a few percent. */
enum { DEFLATE_LEVEL = 3 };
/* The page has no room for a longer form of a name. */
enum { MAX_FORM_LENGTH = 200 };

static void free_column(void *column)
{
    g_string_free(((struct column *)column)->bytes, TRUE);
    g_free(column);
}

void payload_init(struct payload *payload)
{
    *payload = (struct payload){json_object_new_object(), g_ptr_array_new_with_free_func(free_column), NULL,
                                g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                                g_hash_table_new(g_str_hash, g_str_equal)};
    payload->texts = json_set_array(payload->facts, "texts");
    json_object_array_add(payload->texts, json_object_new_string(""));
}

struct column *payload_column(struct payload *payload, const char *name)
{
    struct column *column = g_new(struct column, 1);
    *column = (struct column){name, g_string_new(""), 0};
    g_ptr_array_add(payload->columns, column);
    return column;
}

uint32_t payload_text(struct payload *payload, const char *text)
{
    if (!text || !text[0])
        return 0;
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(payload->text_ids, text));
    if (id == 0) {
        id = g_hash_table_size(payload->text_ids) + 1;
        g_hash_table_insert(payload->text_ids, g_strdup(text), GUINT_TO_POINTER(id));
        json_object_array_add(payload->texts, json_object_new_string(text));
    }
    return id;
}

void column_add_real(struct column *column, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    column_add(column, bits >> 32);
    column_add(column, (uint32_t)bits);
}

const char *payload_name(struct payload *payload, const char *name)
{
    if (name)
        g_hash_table_add(payload->names, (void *)name);
    return name;
}

/* For each name that has shorter forms: the name, how many of them tell it from the others, their number, and each. */
static void encode_short_names(struct payload *payload)
{
    struct column *column = payload_column(payload, "shortNames");
    struct short_names *set = short_names_new();
    g_autoptr(GList) names = g_hash_table_get_keys(payload->names);
    for (const GList *name = names; name; name = name->next)
        short_names_add(set, name->data);
    for (const GList *name = names; name; name = name->next) {
        guint distinct_count, first = 0;
        g_autoptr(GPtrArray) forms = short_names_forms(set, name->data, &distinct_count);
        if (forms->len == 0)
            continue;
        while (first + 1 < distinct_count && strlen(forms->pdata[first]) > MAX_FORM_LENGTH)
            first++;
        column_add(column, payload_text(payload, name->data));
        column_add(column, distinct_count - first);
        column_add(column, forms->len - first);
        for (guint i = first; i < forms->len; i++)
            column_add(column, payload_text(payload, forms->pdata[i]));
    }
    short_names_free(set);
    g_hash_table_unref(payload->names);
}

char *payload_finish(struct payload *payload)
{
    encode_short_names(payload);
    json_object *counts = json_set_object(payload->facts, "columns");
    for (guint i = 0; i < payload->columns->len; i++) {
        const struct column *column = payload->columns->pdata[i];
        json_set_count(counts, column->name, column->count);
    }
    g_autoptr(GString) plain = g_string_new(json_object_to_json_string_ext(payload->facts, JSON_C_TO_STRING_PLAIN));
    g_string_append_c(plain, '\n');
    for (guint i = 0; i < payload->columns->len; i++) {
        const GString *bytes = ((const struct column *)payload->columns->pdata[i])->bytes;
        g_string_append_len(plain, bytes->str, (gssize)bytes->len);
    }
    json_object_put(payload->facts);
    g_ptr_array_unref(payload->columns);
    g_hash_table_unref(payload->text_ids);

    uLongf size = compressBound(plain->len);
    g_autofree Bytef *deflated = g_malloc(size);
    int status = compress2(deflated, &size, (const Bytef *)plain->str, plain->len, DEFLATE_LEVEL);
    if (status != Z_OK)
        g_error("the page cannot be compressed: %s", zError(status));
    return g_base64_encode(deflated, size);
}
