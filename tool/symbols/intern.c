#include "tool/symbols/intern.h"

#include <glib.h>

const char *intern(const char *string)
{
    static GStringChunk *strings;
    if (!strings)
        strings = g_string_chunk_new(64 << 10);
    return string ? g_string_chunk_insert_const(strings, string) : NULL;
}
