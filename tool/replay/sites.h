/* Finds an allocation's site: the first frame of its stack that is not merely a wrapper around the allocator. */
#pragma once

#include "tool/replay/names.h"

struct folding {
    bool is_automatic;
    GPtrArray *patterns; /* more functions to treat as wrappers; or NULL */
};

/* Returns a cursor whose next frame is the site. The cursor is empty only if the stack is NULL. */
struct frame_cursor site_of(const struct stack_node *stack, const struct folding *folding);
