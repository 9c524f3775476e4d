/* Finds an allocation's site: the first frame of its stack that is neither a language's runtime nor merely a wrapper
 * around the allocator. */
#pragma once

#include "tool/replay/names.h"

struct folding {
    bool is_automatic;
    GPtrArray *patterns; /* more functions to treat as wrappers; or NULL */
};

/* Returns a cursor whose next frame is the site. The cursor is empty only if the stack is NULL. */
struct frame_cursor site_of(const struct stack_node *stack, const struct folding *folding);

/* The same, but the program's own wrappers are not folded. */
struct frame_cursor first_user_frame(const struct stack_node *stack);

/* The first frame from the cursor on that has a name. NULL if there is none, or it only starts the process or thread.
 */
const struct source_frame *first_named_frame(struct frame_cursor cursor);
