/* Shortens C++ and Rust names by their structure. What goes first is what says least: default template arguments, then
 * the scopes inside arguments, nested arguments, the outer scopes, template arguments and parameters. The function's
 * own name stays, and so does whatever tells a name from the others of its set, such as the rows of a table. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct short_names *short_names_new(void);
void short_names_free(struct short_names *set);

/* Add all the names that will be shown together before asking for any of them. */
void short_names_add(struct short_names *set, const char *name);

/* Ever shorter forms of a name, without the name itself. The first `*distinct_count` still tell it from the rest of the
 * set, which may be NULL. */
GPtrArray *short_names_forms(const struct short_names *set, const char *name, guint *distinct_count);

/* The longest form within `limit` characters. A longer one is returned if only that keeps it distinct. */
char *short_names_fit(const struct short_names *set, const char *name, long limit);

/* Appends the first `count` names, shortened, each after a comma but the first. */
void short_names_append_list(GString *text, const GPtrArray *names, guint count);

static inline char *name_shorten(const char *name, long limit)
{
    return short_names_fit(NULL, name, limit);
}
