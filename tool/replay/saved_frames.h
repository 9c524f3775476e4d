/* The frames of one address, as the names file holds them. */
#pragma once

#include "tool/symbols/binary.h"

/* `frames` is an array of struct source_frame. `is_final` says that they were read from whole debug information, so
 * that what they lack cannot be found later. The caller owns the result. */
GVariant *saved_frames_pack(const GArray *frames, bool is_final);

/* Appends to `frames`. Returns whether another look-up could add nothing. */
bool saved_frames_unpack(GVariant *packed, GArray *frames);

/* How much is known: 0 for nothing, 1 for a symbol, 2 for a line as well, 3 for all that DWARF can tell. */
int saved_frames_detail(const GArray *frames);
