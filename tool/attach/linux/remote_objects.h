/* Reads the loader's list of objects, and their dynamic symbols, from the memory of another process. That works even
 * if their files have been replaced, or are in another mount namespace. Nothing that is read is trusted. */
#pragma once

#include <glib.h>
#include <link.h>
#include <stdbool.h>

struct remote_object {
    int memory;
    uint64_t bias, dynamic, name; /* the last two are addresses */
    uint64_t symbols, strings, gnu_hash, hash;
};

/* The object whose ELF header is at `address`, if it was linked for address 0. */
bool remote_object_at(int memory, uint64_t address, struct remote_object *object);
/* Appends the objects of the list that starts at `first_map`. False if the list was being changed. */
bool remote_objects_list(int memory, uint64_t first_map, GArray *objects);

/* False unless the object defines this symbol. */
bool remote_object_symbol(const struct remote_object *object, const char *name, ElfW(Sym) * symbol);
/* Its address, or 0. */
uint64_t remote_object_address(const struct remote_object *object, const char *name);
