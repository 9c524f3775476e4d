/* Indexes DWARF for the look-ups that libdw lacks: an entry's enclosing scope, types by name, variables by address, and
 * functions whose code was optimised away. Each compilation unit is indexed on first use. */
#pragma once

#include <glib.h>

#include "tool/types/die.h"

struct unit_index {
    struct catalog *catalog;
    Dwarf_Die die;
    bool is_cpp;
    GHashTable *scopes;        /* the enclosing namespace or class of a type or namespace, by the entry's address */
    GHashTable *by_name;       /* arrays of Dwarf_Die: types and variables outside functions, without <arguments> */
    GArray *unsorted;          /* of Dwarf_Die: those that unit_named has yet to move to by_name */
    GArray *records;           /* of Dwarf_Die: the structs and classes that are defined */
    GArray *typedefs;          /* of Dwarf_Die: those of C++, outside functions */
    GArray *inline_namespaces; /* of Dwarf_Die */
    GArray *aliases;           /* cache for aliases.c */
    GArray *globals;           /* of Dwarf_Die */
    GArray *global_ranges;     /* the values are indexes of globals */
    GArray *codeless;          /* of Dwarf_Die: functions that are defined, but have no address */
    GHashTable *imported;      /* set of the partial units, by address, whose entries are included */
    GHashTable *instantiated;  /* set of the entries, by address, that are the abstract origin of some function */
};

struct catalog {
    Dwarf *dwarf; /* or NULL */
    GHashTable *units;
    struct unit_index *all_units; /* NULL until needed */
    GHashTable *types;            /* cache for type.c, by the entry's address */
    GHashTable *functions;        /* cache for function_facts.c, or NULL */
    GPtrArray *owned;             /* blocks to free with the catalog */
};

struct catalog *catalog_new(Dwarf *dwarf);
void catalog_free(struct catalog *catalog);

struct unit_index *catalog_unit_of(struct catalog *catalog, Dwarf_Die *die);
/* One index of all units. It has only struct definitions and global variables that are outside functions and classes.
 * The first call is slow. */
struct unit_index *catalog_all_units(struct catalog *catalog);

/* An array of Dwarf_Die, or NULL. Any template arguments in `name` are ignored. */
GArray *unit_named(const struct unit_index *unit, const char *name);
/* Finds the global variable that covers `address`, and the offset of `address` in it. */
bool unit_global_at(const struct unit_index *unit, uint64_t address, Dwarf_Die *variable, uint64_t *offset);

/* Appends the entry's name, qualified with its namespaces and classes. */
void catalog_append_qualified(struct catalog *catalog, Dwarf_Die *die, GString *out);
