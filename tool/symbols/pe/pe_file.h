/* The headers and sections of a 64-bit Windows executable or DLL, which may be damaged. Addresses are relative to the
 * image's base (RVAs). */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "tool/symbols/arrays.h"

enum pe_directory {
    PE_EXPORTS = 0,
    PE_IMPORTS = 1,
    PE_EXCEPTIONS = 3,
    PE_DEBUG = 6,
    PE_DIRECTORY_COUNT,
};

enum { COFF_SYMBOL_SIZE = 18, COFF_SHORT_NAME = 8, PDB_GUID_SIZE = 16 };

struct pe_section {
    const char *name; /* interned */
    uint32_t address, size;
    uint32_t offset, stored_size; /* of the part that the file has */
    bool is_code;
};

struct pe_file {
    const char *path; /* interned */
    int fd;
    GMappedFile *mapping;
    const uint8_t *data;
    size_t size;

    uint64_t image_base; /* the one that it was linked for, which its DWARF assumes */
    uint32_t image_size;
    GArray *sections; /* of struct pe_section */
    struct {
        uint32_t address, size;
    } directories[PE_DIRECTORY_COUNT];
    uint32_t symbols_offset, symbol_count; /* of the COFF symbol table */
    uint32_t checksum_offset;
    bool is_cut_short;

    const char *build_id; /* as the library records it, in hex; interned */
    bool has_codeview_id; /* that id is a GUID and an age */
    const char *pdb_path; /* as the linker wrote it; NULL if it wrote none */
};

/* NULL if the file cannot be read, or is not a PE file for x86-64. */
struct pe_file *pe_file_open(const char *path);
void pe_file_close(struct pe_file *file);

/* These return NULL unless the file has all the bytes, or the string's end. */
const uint8_t *pe_bytes_at_offset(const struct pe_file *file, uint64_t offset, uint64_t size);
const uint8_t *pe_bytes_at(const struct pe_file *file, uint64_t address, uint64_t size);
const char *pe_string_at(const struct pe_file *file, uint64_t address);
/* From the string table that follows the COFF symbols. */
const char *pe_long_name(const struct pe_file *file, uint64_t offset);

/* NULL if there is none. */
const struct pe_section *pe_section_at(const struct pe_file *file, uint64_t address);
/* NULL if there is none, or the file does not have its contents. */
const struct pe_section *pe_section_named(const struct pe_file *file, const char *name);

bool pe_has_dwarf(const struct pe_file *file);
/* Whether the file has a checksum, and has been changed since that was computed. */
bool pe_fails_checksum(const struct pe_file *file);

static inline uint16_t pe_u16(const uint8_t *at)
{
    uint16_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline uint32_t pe_u32(const uint8_t *at)
{
    uint32_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline uint64_t pe_u64(const uint8_t *at)
{
    uint64_t value;
    memcpy(&value, at, sizeof value);
    return value;
}
