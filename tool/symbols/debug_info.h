/* Looks up files, lines and inlined functions in DWARF. A NULL debug_info stands for a binary without DWARF. */
#pragma once

#include <elfutils/libdwfl.h>

#include "tool/symbols/binary.h"

struct debug_info;

struct debug_info *debug_info_open(Dwfl_Module *module);
void debug_info_close(struct debug_info *info);

struct source_frame debug_info_function_at(struct debug_info *info, uint64_t address);

/* Finds the entry of the function that contains `address`. */
bool debug_info_entry_at(struct debug_info *info, uint64_t address, Dwarf_Die *function);

/* Appends to an array of Dwarf_Die the function that contains `address`, then its nested blocks and inlined calls,
 * outermost first. Sets `unit_die` to the unit that has the line table. False if no function contains `address`. */
bool debug_info_scopes_at(struct debug_info *info, uint64_t address, Dwarf_Die *unit_die, GArray *scopes);

/* Whether functions with different names cover `address`, as they do after identical code folding. */
bool debug_info_is_shared(struct debug_info *info, uint64_t address);

/* Appends at least one frame. */
void debug_info_frames_at(struct debug_info *info, uint64_t address, GArray *frames);
