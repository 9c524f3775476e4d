/* Names the addresses of one executable or library, from its symbols and DWARF. For the command only.
 * Addresses are the file's own, without the load bias. Strings are interned, and last for ever. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "tool/symbols/intern.h"

/* What the profiled process knew of the file. */
struct binary_identity {
    const char *path;
    const char *build_id; /* in hex; empty if it has none */
    uint64_t file_size, file_modified_ns;
};

/* Whether a function is declared as allocators are: it returns void * or char *, and takes a number or a string. */
enum signature { SIGNATURE_UNKNOWN, SIGNATURE_OF_ALLOCATOR, SIGNATURE_OTHER };

struct source_frame {
    const char *function; /* NULL if unknown */
    const char *file;     /* "" if unknown */
    uint32_t line;
    uint8_t signature;
    bool is_unnamed; /* set by tool/replay/names.c when it puts module+offset in place of the name */
};

struct binary;

/* NULL, with a reason, unless the file is still the one that ran. */
struct binary *binary_open(const struct binary_identity *identity, const char **error);
void binary_close(struct binary *binary);

/* The function that starts at `address`, and where it is declared. */
struct source_frame binary_function_at(struct binary *binary, uint64_t address);

/* Appends the frames of the call that returns to `address`: the inlined ones, innermost first, then the real one. */
void binary_frames_before(struct binary *binary, uint64_t address, GArray *frames);

/* What a binary is made of, for those who read more than names. It all lasts as long as the binary. */
struct binary_parts {
    struct Dwfl_Module *module;
    struct symbol_table *symbols;
    struct debug_info *debug_info; /* or NULL */
    uint64_t modified_ns;          /* 0 if only its debug file is left */
};
const struct binary_parts *binary_parts(const struct binary *binary);
