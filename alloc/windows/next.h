/* On Windows each hook knows its own allocator, so there is none to find. Any thread; no allocation. */
#pragma once

#include "alloc/next.h"

/* The program has a malloc of its own. Set as the library starts. */
extern bool next_is_shadowed;
