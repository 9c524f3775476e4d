/* A one-line account of why something could not be done. Any thread; no allocation. */
#pragma once

#include <stdbool.h>

#include "os/compiler.h"

struct problem {
    char text[768];
};

/* Always returns false, so that a failing function can return its result. */
bool problem_set(struct problem *problem, const char *format, ...) OS_PRINTF(2);
