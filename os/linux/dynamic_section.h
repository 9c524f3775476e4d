/* Reads a loaded object's dynamic section: the symbols that it defines and imports.
 * Any thread; no allocation; no lock; signal-safe. The caller keeps the object from being unloaded. */
#pragma once

#include <link.h>
#include <stdbool.h>

/* Empty if it has none. */
const char *dynamic_soname(const struct link_map *object);

/* The object's definition of a symbol, in its default version if it has one; or NULL. */
const ElfW(Sym) * dynamic_find_symbol(const struct link_map *object, const char *name);

/* How many entries its symbol table has. */
size_t dynamic_symbol_count(const struct link_map *object);

/* A reference to a symbol that the object does not define. */
struct dynamic_import {
    const char *name;
    void *slot; /* where the loader has put the symbol's address */
    bool is_function;
};

struct dynamic_imports {
    uintptr_t bias;
    const ElfW(Sym) * symbols;
    const char *names;
    struct relocation_range {
        const ElfW(Rela) * next, *end;
    } tables[2];
    bool includes_defined; /* set it to also get references to the object's own exported symbols */
};

struct dynamic_imports dynamic_imports_of(const struct link_map *object);
bool dynamic_next_import(struct dynamic_imports *imports, struct dynamic_import *import);
