/* A Windows executable or DLL with its debug information, for binary.c. */
#pragma once

#include "tool/symbols/binary.h"

/* As binary_open. Sets the parts that do not come from libdw. */
struct pe_binary *pe_binary_open(const struct binary_identity *places, size_t count, struct binary_parts *parts,
                                 const char **error);
void pe_binary_close(struct pe_binary *binary);

/* Whether DWARF describes any code but that of mingw's own libraries, which have some even in a build without -g. */
bool pe_has_own_dwarf(struct Dwfl_Module *module);
