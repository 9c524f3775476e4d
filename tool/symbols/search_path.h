/* The places that --sysroot and --symbols name. They apply to every binary that this process opens. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The folders are kept, not copied. A place for symbols may also be a single file. */
void search_path_add_sysroot(const char *folder);
void search_path_add_symbols(const char *place);
bool search_path_is_empty(void);
/* Whether the path starts with a sysroot, as that was given. */
bool search_path_is_under_sysroot(const char *path);

/* Appends new strings: where an absolute path leads under each sysroot. Symbolic links stay within the sysroot. */
void search_path_under_sysroots(const char *path, GPtrArray *paths);

/* Appends new strings: the files under the places for symbols that have this build id. Those with DWARF come first,
 * then those with a symbol table. */
void search_path_by_build_id(const char *build_id, GPtrArray *paths);
/* The same for the files with this name, in any order. */
void search_path_by_name(const char *name, GPtrArray *paths);
/* Those two find only ELF files. These are the paths of all the others. */
const GPtrArray *search_path_other_files(void);
