/* A GVariant of type "ay" that holds a string, and optionally a second one after its terminating zero. A reader that
 * knows only of the first sees an ordinary byte string, so the names file can gain details within its format. */
#pragma once

#include <glib.h>

/* Either may be NULL; the first is then empty. Returns a floating reference. */
GVariant *string_pair_pack(const char *first, const char *second);

/* Returns the first, and sets the second or NULL. Both are interned. */
const char *string_pair_unpack(GVariant *packed, const char **second);
