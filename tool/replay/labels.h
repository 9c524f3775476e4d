/* The part of a struct names that interns the labels of functions and spans. Its functions are declared in names.h. */
#pragma once

#include "tool/replay/names.h"

struct label_tables {
    struct pair_map by_location;
    GHashTable *by_definition; /* owns the functions' labels */
    GHashTable *by_name;       /* owns the spans' labels */
    GString *key;
    uint32_t count;
};

void label_tables_init(struct label_tables *tables);
void label_tables_clear(struct label_tables *tables);
struct label_tables *names_labels(struct names *names);
