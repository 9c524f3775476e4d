/* Infers the type of an object that does not start its block, because the allocating function keeps some bytes in front
 * of it: CPython's gc_alloc, for one. */
#pragma once

#include "tool/types/inferred_type.h"

/* If the evidence of the outermost call is about an object inside the block, moves the evidence's `start` there, and
 * drops all other evidence. Call it only if the start of the block has no type, or a byte type. */
bool prefix_skip(struct stack_evidence *evidence);

/* As inferred_type_from, for evidence whose `start` may be other than 0. */
struct inferred_type prefix_infer_type(const struct stack_evidence *evidence, struct type **type);
