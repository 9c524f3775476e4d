/* Files, lines and inlined functions, from DWARF. For the command only. NULL is a binary that has none. */
#pragma once

#include <elfutils/libdwfl.h>

#include "tool/symbols/binary.h"

struct debug_info;

struct debug_info *debug_info_open(Dwfl_Module *module);
void debug_info_close(struct debug_info *info);

struct source_frame debug_info_function_at(struct debug_info *info, uint64_t address);

/* Appends to an array of Dwarf_Die the function that holds `address`, then the blocks and inlined calls, inwards.
 * Sets `unit_die` to the unit that has the line table. False, with nothing appended, if no function is known. */
bool debug_info_scopes_at(struct debug_info *info, uint64_t address, Dwarf_Die *unit_die, GArray *scopes);

/* Whether functions of different names claim `address`. */
bool debug_info_is_shared(struct debug_info *info, uint64_t address);

/* Appends at least one frame. */
void debug_info_frames_at(struct debug_info *info, uint64_t address, GArray *frames);
