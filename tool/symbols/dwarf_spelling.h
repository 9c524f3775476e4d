/* Spells a C++ function from its DWARF entries, as the demangler would spell its symbol. gcc gives no linkage name to
 * a function with internal linkage, and one that was inlined has no symbol either. */
#pragma once

#include "tool/symbols/dwarf_scopes.h"

/* The entry that declares a function or a class inside its scope. */
Dwarf_Die dwarf_declaration(Dwarf_Die *die);

/* The linkage name of a C++ or Rust function, or NULL. */
const char *dwarf_mangled_name(Dwarf_Die *function);

/* Interned. NULL if the plain name is all there is: for `extern "C"`, or in a unit without types. */
const char *dwarf_spell_function(struct dwarf_scopes *scopes, Dwarf_Die *function);
