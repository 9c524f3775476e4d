/* Combines a PE file's tables into one list of symbols that have sizes, as those of ELF do. */
#pragma once

#include "tool/symbols/pe/pe_tables.h"

struct pe_symbols {
    GArray *defined; /* of struct pe_symbol, by address. None is a label */
    GArray *slots;   /* of struct pe_symbol: the words that hold the address of the symbol of that name */
};

/* `debug_file` is the file with the COFF symbols, and may be `file`. `functions` is from pe_read_functions. */
struct pe_symbols pe_symbols_read(const struct pe_file *file, const struct pe_file *debug_file,
                                  const GArray *functions);
void pe_symbols_clear(struct pe_symbols *symbols);
