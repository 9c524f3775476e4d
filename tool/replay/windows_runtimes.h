/* What runtimes.h needs to know about Windows beyond its DLLs: the code that a compiler links into each program. */
#pragma once

#include "tool/replay/names.h"

/* Whether a frame outside the runtime's DLLs is the runtime's all the same. */
bool windows_frame_is_runtime(const struct source_frame *frame);

/* Whether a function of the runtime only starts a process, a thread or a fiber. */
bool windows_function_starts_up(const char *name);

/* Whether it is malloc or its like in the C library. Such frames are recorded for that library's own calls. */
bool windows_frame_is_allocator(const struct location *location, const struct source_frame *frame);
