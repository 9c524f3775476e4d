/* Files, lines and inlined functions, from DWARF. For the command only. NULL is a binary that has none. */
#pragma once

#include <elfutils/libdwfl.h>

#include "backtrace/binary.h"

struct debug_info;

struct debug_info *debug_info_open(Dwfl_Module *module);
void debug_info_close(struct debug_info *info);

struct source_frame debug_info_function_at(struct debug_info *info, uint64_t address);

/* Appends at least one frame. */
void debug_info_frames_at(struct debug_info *info, uint64_t address, GArray *frames);
