/* Symbolizes the addresses of one executable or library, from its symbol table, DWARF and PDB.
 * Addresses exclude the load bias. Returned strings are interned and never freed. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "tool/symbols/intern.h"

/* What was recorded about the file, to check that it has not changed. */
struct binary_identity {
    const char *path;
    const char *build_id; /* in hex; empty if it has none */
    uint64_t file_size, file_modified_ns;
    const char *copy_path; /* where the capture would have a copy of it, or NULL */
    bool is_windows;       /* it is a PE file, and its path is a Windows one */
};

/* Whether a function has an allocator's signature: it returns void * or char *, and takes a number or a string. */
enum signature { SIGNATURE_UNKNOWN, SIGNATURE_OF_ALLOCATOR, SIGNATURE_OTHER };

struct source_frame {
    const char *function; /* NULL if unknown */
    const char *file;     /* "" if unknown */
    uint32_t line;
    uint8_t signature;
    const char *alias; /* the name in the symbol table or DWARF, where `function` was worked out from it; or NULL */
    bool is_unnamed;   /* set by tool/replay/names.c when it puts module+offset in place of the name */
    uint8_t role;      /* cached by tool/replay/sites.c */
};

struct binary;
struct Dwfl;

/* `places` describe one build, at each path where it was recorded. If it is found neither there nor elsewhere, returns
 * NULL and sets `error` to what is wrong with the first. */
struct binary *binary_open(const struct binary_identity *places, size_t count, const char **error);
void binary_close(struct binary *binary);

/* The function that starts at `address`, and where it is declared. */
struct source_frame binary_function_at(struct binary *binary, uint64_t address);

/* Appends the frames of the call that returns to `address`: inlined functions, innermost first, then the function that
 * contains them. */
void binary_frames_before(struct binary *binary, uint64_t address, GArray *frames);

/* The binary's underlying readers, for type inference. They are valid until binary_close. */
struct binary_parts {
    struct Dwfl_Module *module;
    struct symbol_table *symbols;
    struct debug_info *debug_info; /* or NULL */
    uint64_t modified_ns;          /* 0 unless the file was found where it ran */
    const char *unread_dwarf;      /* why some debug information cannot be read, and the remedy; or NULL */
    struct pdb *pdb;               /* or NULL */
    uint64_t image_base;           /* add it to an address for any reader but `pdb`. It is 0 in an ELF file */
    bool is_windows;
};
const struct binary_parts *binary_parts(const struct binary *binary);

/* Whether it was built with -g. */
bool binary_has_debug_info(const struct binary *binary);
/* Whether it has debug information, and all that was needed so far could be read. */
bool binary_is_fully_read(const struct binary *binary);
/* Why some could not, and the remedy; or NULL. */
const char *binary_unread_debug_info(const struct binary *binary);

/* Opens a file with libdw, without checking its identity or indexing it. `fd` is -1, or an open descriptor that the
 * session takes over on success. Returns NULL on failure. Either way, the caller must pass `*session` to dwfl_end. */
struct Dwfl_Module *binary_open_module(const char *path, int fd, struct Dwfl **session);
