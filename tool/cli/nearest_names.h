/* Collects the names that are closest to one that a user mistyped. */
#pragma once

#include <glib.h>

enum { MAX_NEAREST_NAMES = 3 };

struct nearest_names {
    const char *typed;
    unsigned count;
    struct near_name {
        const char *name;
        size_t distance;
    } best[MAX_NEAREST_NAMES];
};

/* `name` must outlive the struct. Of names that are equally close, the earlier is preferred. */
void nearest_names_offer(struct nearest_names *nearest, const char *name);
/* Appends "; the nearest are a, b", if any name was offered. */
void nearest_names_describe(const struct nearest_names *nearest, GString *text);
