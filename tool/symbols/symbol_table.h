/* Reads a binary's ELF symbol table, and finds the function symbol that covers an address. */
#pragma once

#include <elfutils/libdwfl.h>
#include <stdbool.h>

#include "tool/symbols/binary.h"

struct elf_symbol {
    const char *name; /* mangled, and possibly empty; owned by the module */
    uint64_t address, size;
    uint8_t type; /* STT_FUNC, STT_OBJECT and so on */
    bool is_local, is_defined;
    bool has_address; /* also true of an undefined function whose PLT stub serves as its address */
};

/* Iterates over all symbols in the file's order. Set `*cursor` to 0 before the first call. False at the end. */
bool symbol_table_next(Dwfl_Module *module, int *cursor, struct elf_symbol *symbol);

/* An index of the function symbols, by address. */
struct symbol_table;

struct symbol_table *symbol_table_read(Dwfl_Module *module);
void symbol_table_free(struct symbol_table *table);

/* Sets the frame's `function` and `alias` from the symbol that covers `address`, if there is one. It does not fall back
 * to the nearest symbol, which in a stripped binary is nearly always another function. */
void symbol_table_name_frame(const struct symbol_table *table, uint64_t address, struct source_frame *frame);

struct symbol_extent {
    uint64_t start, end;
    const char *name; /* mangled */
    bool is_shared;   /* functions with different names start here, as after identical code folding */
};
bool symbol_table_extent(const struct symbol_table *table, uint64_t address, struct symbol_extent *extent);
