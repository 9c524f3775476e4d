/* Helpers for reading DWARF debugging information entries (DIEs) with libdw.
 * Attributes are inherited from abstract origins and declarations. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>

/* Damaged DWARF can hold cycles, so every descent has this bound. */
enum { MAX_DIE_DEPTH = 64 };

#define EACH_CHILD(child, parent)                                                                                      \
    for (Dwarf_Die child, *child##_at = dwarf_child(parent, &child) == 0 ? &child : NULL; child##_at;                  \
         child##_at = dwarf_siblingof(&child, &child) == 0 ? &child : NULL)

static inline const char *die_string(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* "" if it has none. */
static inline const char *die_name(Dwarf_Die *die)
{
    const char *name = die_string(die, DW_AT_name);
    return name ? name : "";
}

static inline uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t otherwise)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) == 0 ? value : otherwise;
}

static inline bool die_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *target)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), target) != NULL;
}

/* A function's abstract origin, which lists all its variables. An instance lists only those that were not optimised
 * away. */
static inline Dwarf_Die die_origin(Dwarf_Die *instance)
{
    Dwarf_Die origin = *instance;
    for (int depth = 0; depth < MAX_DIE_DEPTH && dwarf_hasattr(&origin, DW_AT_abstract_origin); depth++)
        die_follow(&origin, DW_AT_abstract_origin, &origin);
    return origin;
}

static inline bool tag_is_function(int tag)
{
    return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
}

static inline bool die_is_function(Dwarf_Die *die)
{
    return tag_is_function(dwarf_tag(die));
}

static inline bool die_is_variable(Dwarf_Die *die)
{
    return dwarf_tag(die) == DW_TAG_variable || dwarf_tag(die) == DW_TAG_formal_parameter;
}

static inline bool tag_is_record(int tag)
{
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static inline bool die_is_record(Dwarf_Die *die)
{
    return tag_is_record(dwarf_tag(die));
}

/* Whether it is a member or base class that takes room in each object. */
static inline bool die_is_part(Dwarf_Die *die)
{
    return (dwarf_tag(die) == DW_TAG_member && !dwarf_hasattr(die, DW_AT_declaration)) ||
           dwarf_tag(die) == DW_TAG_inheritance;
}

/* UINT64_MAX for a virtual base or a bit field. */
static inline uint64_t die_part_offset(Dwarf_Die *part)
{
    bool is_plain = !dwarf_hasattr(part, DW_AT_data_member_location) && !dwarf_hasattr(part, DW_AT_bit_size);
    return die_number(part, DW_AT_data_member_location, is_plain ? 0 : UINT64_MAX);
}
