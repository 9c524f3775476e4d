/* Looks at the outer end of a stack. */
#pragma once

#include "tool/replay/names.h"

/* The number of frames from the cursor on, without those that only start the process or the thread. It is 0 only for
 * an empty cursor. */
uint32_t frames_before_start_up(struct frame_cursor cursor);

/* Whether the outermost frame is the runtime's, as at the start of a fiber that makecontext made. */
bool stack_starts_in_runtime(const struct stack_node *stack);
