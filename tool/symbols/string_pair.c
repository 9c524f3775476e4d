#include "tool/symbols/string_pair.h"

#include "tool/symbols/intern.h"

GVariant *string_pair_pack(const char *first, const char *second)
{
    g_autoptr(GString) both = g_string_new(first);
    if (second)
        g_string_append(g_string_append_c(both, '\0'), second);
    return g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, both->str, both->len + 1, 1);
}

const char *string_pair_unpack(GVariant *packed, const char **second)
{
    size_t size;
    const char *bytes = g_variant_get_fixed_array(packed, &size, 1);
    *second = NULL;
    if (size == 0 || bytes[size - 1] != '\0')
        return intern("");
    size_t used = strlen(bytes) + 1;
    if (used < size)
        *second = intern(bytes + used);
    return intern(bytes);
}
