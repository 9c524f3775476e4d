/* What one ELF file says about itself, read without libdw's search for other files. */
#pragma once

#include <gelf.h>
#include <stdbool.h>
#include <stddef.h>

struct elf_summary {
    bool is_elf, is_cut_short;
    const char *build_id; /* in hex, interned; empty if it has none */
    bool has_code;        /* false in a separate debug file */
    bool has_symbols, has_dwarf;
};
struct elf_summary elf_file_summarize(int fd);

/* Returns -1 unless `path` is a regular file. It never waits, as opening a FIFO would. */
int elf_file_open(const char *path);
/* The same, but only if the file has this build id, which must not be empty. */
int elf_file_open_by_id(const char *path, const char *build_id);

/* Interned. */
const char *elf_build_id_text(const void *id, size_t size);
/* The reverse. Returns the size. */
size_t elf_build_id_bytes(const char *hex, uint8_t *id, size_t capacity);
/* NULL if the file has no such section, or only a placeholder for it. */
Elf_Scn *elf_find_section(Elf *elf, const char *name);
