/* Finds every address at which control may arrive other than from the instruction before. To miss one could break the
 * program, and to find too many only loses patches, so whatever looks like a code address counts as one. */
#pragma once

#include "tool/patch/code_map.h"

/* Sets the marks, and joins the parts that a jump table or a landing pad connects. */
void targets_find(struct code_map *map);
