/* Finds the PE file that a recorded process ran, and the files with its debug information. A file of another build is
 * never returned. */
#pragma once

#include "tool/symbols/binary.h"
#include "tool/symbols/pe/pe_file.h"

/* See binary_open. `modified_ns` is as in struct binary_parts. */
struct pe_file *pe_search_binary(const struct binary_identity *places, size_t count, uint64_t *modified_ns,
                                 const char **error);

/* What the user can do about a binary that was not found. */
const char *pe_search_advice(const struct binary_identity *identity);

/* A file with the DWARF that `file` was stripped of, or NULL. If one was expected, `problem` then has the cause and the
 * remedy. */
struct pe_file *pe_search_debug_file(const struct pe_file *file, const struct binary_identity *identity,
                                     const char **problem);

/* The same for the PDB of a file that names one. Returns an interned path. */
const char *pe_search_pdb(const struct pe_file *file, const struct binary_identity *identity, const char **problem);
