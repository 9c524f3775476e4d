/* A page's data: a line of JSON, then named columns of numbers, all deflated and encoded in base64. The encoding keeps
 * the program's names away from the HTML parser. tool/viewer/page/capture/payload.js reads it. */
#pragma once

#include <glib.h>
#include <json-c/json.h>
#include <stdint.h>

struct column {
    const char *name;
    GString *bytes;
    uint64_t count;
};

struct payload {
    json_object *facts;
    GPtrArray *columns;
    json_object *texts;
    GHashTable *text_ids;
    GHashTable *names; /* the set of those that may need shortening */
};

void payload_init(struct payload *payload);
/* Returns the base64, and clears the payload. */
char *payload_finish(struct payload *payload);

/* A new column, which the payload owns. */
struct column *payload_column(struct payload *payload, const char *name);
/* Returns the index of a text in the payload's string table. NULL and "" are 0. */
uint32_t payload_text(struct payload *payload, const char *text);
/* Adds the shorter forms of a function's or a type's name, and returns the name. It must outlive the payload. */
const char *payload_name(struct payload *payload, const char *name);

static inline void column_add(struct column *column, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        g_string_append_c(column->bytes, (char)(value | 0x80));
    g_string_append_c(column->bytes, (char)value);
    column->count++;
}

/* Stores the double exactly, as two of the column's numbers. */
void column_add_real(struct column *column, double value);
