/* An executable or library, laid out as the loader would map it. Addresses in tool/patch/ count from its first page. */
#pragma once

#include <elfutils/libdwfl.h>
#include <glib.h>

#include "format/patch_plan.h"
#include "os/error.h"
#include "os/loader.h"

struct code_symbol {
    uint32_t address, size;
    const char *name; /* mangled */
};

struct code_file {
    Dwfl *session;
    Dwfl_Module *module;
    uint8_t *bytes;
    uint32_t size;
    uint64_t text_size; /* of .text, or 0 */
    uint64_t base;      /* the address that the file gives its first page */
    bool is_fixed;      /* it is not position-independent */
    bool is_libc;
    struct os_object object; /* `bytes`, for the readers of unwind tables */
    GArray *segments;        /* of struct planned_range, as are the next two */
    GArray *code_segments;
    GArray *stubs;           /* the PLT */
    GArray *symbols;         /* of struct code_symbol: the functions, by address */
    GHashTable *imports;     /* the name of the symbol whose address the loader puts in each slot */
    GHashTable *own_targets; /* for each slot whose symbol the file defines, that definition */
};

/* Close it either way. */
bool code_file_open(struct code_file *file, const char *path, struct error *error);
void code_file_close(struct code_file *file);

bool code_ranges_hold(const GArray *ranges, uint64_t address);

/* A signed number of 1, 2, 4 or 8 bytes, or 0 outside the file. */
int64_t code_file_number(const struct code_file *file, uint64_t address, unsigned size);

/* The slot through which the PLT stub at `address` jumps, or 0 if there is no stub. */
uint32_t code_file_stub_slot(const struct code_file *file, uint32_t address);

/* Where the slot leads if it binds to the file itself, or 0. */
static inline uint32_t code_file_own_target(const struct code_file *file, uint32_t slot)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(file->own_targets, GUINT_TO_POINTER(slot)));
}
