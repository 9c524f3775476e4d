/* Finds the functions that the patterns of --trace name. */
#pragma once

#include "settings/trace_patterns.h"
#include "tool/patch/code_map.h"

struct trace_request {
    const char *patterns;
    const char *path;    /* of the module, as it is shown */
    const char *program; /* for the executable, the name by which it was started; otherwise NULL */
    bool has_shadow_stack;
};

struct selection {
    const struct trace_request *request;
    struct code_map *map;
    struct symbol_names *names;
    GPtrArray *stray_symbols; /* selected by name, but the start of no part */
};

void selection_init(struct selection *selection, struct code_map *map, const struct trace_request *request);
void selection_clear(struct selection *selection);

/* Sets `is_selected` and `is_named` in the parts that it matches. False if it matches nothing. */
bool selection_add(struct selection *selection, const char *pattern);

/* These two are interned. */
const char *selection_symbol_name(const struct selection *selection, const struct code_symbol *symbol);
const char *selection_part_name(const struct selection *selection, const struct part *part);

static inline bool pattern_takes_all(const char *pattern)
{
    return !pattern[strspn(pattern, "*")];
}
