/* Describes what type inference had to work with, so that a saved result is inferred again when there is more.
 *
 * The description has one line for each frame that was read. It starts with a hex digit of `enum input`. The rest of
 * the line is the path of a source file that could not be used, if there was one. */
#pragma once

#include "tool/types/inference.h"

enum input { INPUT_CODE = 1, INPUT_SYMBOLS = 2, INPUT_DWARF = 4, INPUT_WHOLE_DWARF = 8, ALL_INPUTS = 15 };

/* Call it after infer_type, which read `count` frames that exist. Interned; NULL if nothing was lacking. */
const char *inputs_describe(struct stack_reader *reader, unsigned count);

/* Whether something that was lacking may be there now. It opens only the binaries that lacked something, so a check of
 * a large binary with whole debug information costs nothing. */
bool inputs_may_have_grown(const char *inputs, struct stack_reader *reader);

/* Whether `fresh` has something that `old` lacked, and lacks nothing that it had. Either may be NULL. */
bool inputs_are_better(const char *fresh, const char *old);
