/* A binary's function symbols. For the command only. */
#pragma once

#include <elfutils/libdwfl.h>
#include <stdbool.h>

struct symbol_table;

struct symbol_table *symbol_table_read(Dwfl_Module *module);
void symbol_table_free(struct symbol_table *table);

/* The demangled name of the symbol that covers `address`, or NULL. Never the nearest one: in a stripped binary
 * that is nearly always another function. */
const char *symbol_table_find(const struct symbol_table *table, uint64_t address);

struct symbol_extent {
    uint64_t start, end;
    const char *name; /* as the linker has it */
    bool is_shared;   /* by functions of different names, as when equal ones have been folded */
};
bool symbol_table_extent(const struct symbol_table *table, uint64_t address, struct symbol_extent *extent);
