/* llvm-symbolizer takes a binary, not a PDB. It then uses whichever PDB has the right name, and newer versions use none
 * if the binary has any DWARF. So it is given an empty binary, which only points at the PDB that was chosen. */
#pragma once

/* Returns a descriptor for such a binary in memory, or -1. Its image base is 0, so its addresses are RVAs. */
int pdb_stub_create(const char *absolute_pdb_path);
