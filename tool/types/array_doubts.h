/* Recognises blocks whose size and pointer fit an array, but which may well hold something else. */
#pragma once

#include "tool/types/inferred_type.h"

/* `source_shape` is the shape that the source gives to `element`, if any. */
bool array_is_doubtful(const struct stack_evidence *evidence, struct type *element, enum shape source_shape);
