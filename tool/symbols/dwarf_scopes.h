/* Finds the namespace, class or function that encloses a DWARF entry. DWARF links only parents to children, so each
 * unit is indexed on first use. */
#pragma once

#include <glib.h>

#include "tool/symbols/die.h"

struct dwarf_scopes *dwarf_scopes_new(void);
void dwarf_scopes_free(struct dwarf_scopes *scopes);

/* `die` is a namespace, a Fortran module, a class, an enum or a function. False if it is at the top of its unit. */
bool dwarf_scopes_parent(struct dwarf_scopes *scopes, Dwarf_Die *die, Dwarf_Die *parent);

/* Appends to an array of Dwarf_Die the entries of those kinds that have the same parent as `die`, itself included. */
void dwarf_scopes_siblings(struct dwarf_scopes *scopes, Dwarf_Die *die, GArray *siblings);

/* Whether the entry's unit describes types, which those built with -g1 or -gline-tables-only do not. */
bool dwarf_scopes_has_types(struct dwarf_scopes *scopes, Dwarf_Die *die);
