/* Says which build a PDB file belongs to. LLVM reads the rest of it, but does not check that. */
#pragma once

#include <stdbool.h>

struct pdb_summary {
    const char *build_id; /* as in struct pe_file; NULL if it is no PDB, or is too damaged to tell */
    bool is_damaged;      /* it starts as a PDB does, but lacks blocks */
};

struct pdb_summary pdb_file_summarize(const char *path);
