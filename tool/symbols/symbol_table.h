/* Reads a binary's ELF symbol table, and finds the function symbol that covers an address. */
#pragma once

#include <elfutils/libdwfl.h>
#include <stdbool.h>

struct symbol_table;

struct symbol_table *symbol_table_read(Dwfl_Module *module);
void symbol_table_free(struct symbol_table *table);

/* The demangled name of the symbol that covers `address`, or NULL. It does not fall back to the nearest symbol, which
 * in a stripped binary is nearly always another function. */
const char *symbol_table_find(const struct symbol_table *table, uint64_t address);

struct symbol_extent {
    uint64_t start, end;
    const char *name; /* mangled */
    bool is_shared;   /* functions with different names start here, as after identical code folding */
};
bool symbol_table_extent(const struct symbol_table *table, uint64_t address, struct symbol_extent *extent);
