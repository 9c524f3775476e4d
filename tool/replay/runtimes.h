/* Tells the code of a language's runtime from the user's: libc, and the standard libraries of C++, Rust, Fortran and
 * Ada. The module decides, then the source file, and the name only where there is no source. */
#pragma once

#include "tool/replay/names.h"

bool is_runtime_module(const char *path);

/* Whether the cursor's next frame, which must exist, is the runtime's. */
bool is_runtime_frame(struct frame_cursor cursor);

/* Whether that frame is libc's code that starts a process or a thread. */
bool is_start_up_frame(struct frame_cursor cursor);

/* Whether the stack's innermost function is an internal one of a statically linked libgfortran. Those have ordinary
 * names and no source, so only their callers and the function that they call give them away. */
bool is_fortran_helper(const struct stack_node *stack, const char *callee);
