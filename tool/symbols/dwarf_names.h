/* Names the functions of DWARF. Results are interned, and NULL if the function has no name. */
#pragma once

#include "tool/symbols/die.h"

struct dwarf_names *dwarf_names_new(void);
void dwarf_names_free(struct dwarf_names *names);

/* The name with its scopes, as its symbol would be shown. `unit` is the unit whose code has the function. If the name
 * had to be worked out, `*alias` is the stated one, and otherwise NULL. */
const char *dwarf_names_function(struct dwarf_names *names, Dwarf_Die *unit, Dwarf_Die *function, const char **alias);

/* The demangled linkage name of a C++ or Rust function that has one, or else the plain name. */
const char *dwarf_stated_name(Dwarf_Die *function);
