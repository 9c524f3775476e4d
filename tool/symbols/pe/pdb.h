/* Looks up functions, lines and inlined frames in a PDB, through llvm-symbolizer and llvm-pdbutil. Addresses are RVAs.
 */
#pragma once

#include "tool/symbols/definitions.h"
#include "tool/symbols/pe/pe_file.h"

/* `functions` is from pe_read_functions for its binary, and must outlive the result. */
struct pdb *pdb_open(const char *path, const GArray *functions);
void pdb_close(struct pdb *pdb);

/* Appends the frames at an address, innermost first, or nothing if the PDB does not know it. */
void pdb_frames_at(struct pdb *pdb, uint64_t address, GArray *frames);

/* As in definitions.h. */
bool pdb_each_function(struct pdb *pdb, function_visitor *visit, void *context);

/* Why LLVM could not read it, and the remedy; or NULL. A missing or old LLVM is left to llvm_tool_error. */
const char *pdb_problem(const struct pdb *pdb);
/* Whether every question so far was answered, and by an LLVM that is new enough. */
bool pdb_is_readable(const struct pdb *pdb);
