/* Gives a binary's function symbols the names that are shown. The symbols of Ada and Fortran look like those of C, so
 * the rest of the symbol table decides which they are. */
#pragma once

#include <elfutils/libdwfl.h>

#include "tool/symbols/binary.h"

struct symbol_names *symbol_names_new(Dwfl_Module *module);
void symbol_names_free(struct symbol_names *names);

/* A frame with only its `function` and `alias`. */
struct source_frame symbol_names_get(struct symbol_names *names, const char *symbol, uint64_t address);
