/* Joins parts into functions. A stripped file does not say whose cold code a part is, so the jumps between them do. */
#pragma once

#include "tool/patch/code_map.h"

/* Notes that the two are of one function. */
void functions_connect(struct part *a, struct part *b);

/* Sets each part's `owner` and `next`, and passes refusals on to the owner. Call it after targets_find. */
void functions_join(struct code_map *map);

/* Whether it is known to be entered from elsewhere: it has a name, is called, or its address is taken. */
bool part_looks_like_function(const struct code_map *map, const struct part *part);

/* Whether control may pass its end. */
bool part_runs_on(const struct part *part);

/* Whether an indirect jump's target was computed just before it. */
bool instruction_jumps_to_sum(const struct part *part, const struct instruction *jump);

#define EACH_PART_OF(part, function) for (const struct part *part = (function); part; part = part->next)
