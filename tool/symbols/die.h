/* Reads the attributes and children of a DWARF entry. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>

/* The attribute may be inherited from a declaration or an abstract instance. NULL if it is absent. */
static inline const char *die_string(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* Follows an attribute of the entry itself. `target` may be `die`. */
static inline bool die_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *target)
{
    Dwarf_Attribute attribute;
    Dwarf_Die found;
    if (!dwarf_formref_die(dwarf_attr(die, name, &attribute), &found))
        return false;
    *target = found;
    return true;
}

/* `child` is a Dwarf_Die of the caller's. */
#define DIE_EACH_CHILD(child, parent)                                                                                  \
    for (int child##_end = dwarf_child(parent, &(child)); !child##_end;                                                \
         child##_end = dwarf_siblingof(&(child), &(child)))
