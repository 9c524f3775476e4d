/* Presents a PE file to libdw as an ELF executable at its image base, so that naming and type inference need no second
 * reader. The sections are mapped, not copied. Its symbols become a symbol table, and its imports become relocations.
 */
#pragma once

#include <elfutils/libdwfl.h>

#include "tool/symbols/pe/pe_symbols.h"

struct elf_view {
    Dwfl *session;
    Dwfl_Module *module;
    char *memory;
    size_t size;
};

/* `debug_file` is the file with the DWARF, and may be `file`. Neither need outlive the view. It must be closed whether
 * or not this succeeds. */
bool elf_view_open(struct elf_view *view, const struct pe_file *file, const struct pe_file *debug_file,
                   const struct pe_symbols *symbols);
void elf_view_close(struct elf_view *view);
