/* Recognises an allocator that the library could not hook, such as one that is linked in under a prefix. Its blocks are
 * not recorded, but the mappings that it makes for them are. That also tells it from one that is linked in and unused.
 */
#pragma once

#include "tool/replay/names.h"

/* The name of the allocator that made a mapping with this backtrace, or NULL. */
const char *hidden_allocator_in(const struct stack_node *stack);
