/* Reads the tables of a PE file that say where its functions and variables are. Each function appends to an array, and
 * skips what is damaged. Addresses are RVAs, and names last as long as the file. */
#pragma once

#include "tool/symbols/pe/pe_file.h"

struct pe_symbol {
    const char *name; /* mangled */
    uint32_t address;
    uint32_t size; /* no table has it: see pe_symbols.h */
    enum { PE_SYMBOL_FUNCTION, PE_SYMBOL_LABEL, PE_SYMBOL_VARIABLE, PE_SYMBOL_THUNK } kind;
    bool is_local;
};

void pe_read_coff_symbols(const struct pe_file *file, GArray *symbols);
void pe_read_exports(const struct pe_file *file, GArray *symbols);
/* The address of each is its slot in the import address table. */
void pe_read_imports(const struct pe_file *file, GArray *symbols);

/* The functions of the unwind table, as ranges (ranges.h). It has every function that makes a call. */
GArray *pe_read_functions(const struct pe_file *file);
