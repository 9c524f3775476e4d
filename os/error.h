/* A one-line error message. Any thread; no allocation. */
#pragma once

#include <stdbool.h>

#include "os/compiler.h"

struct error {
    char text[768];
};

/* Always returns false, so that a failing function can return its result. */
bool error_set(struct error *error, const char *format, ...) OS_PRINTF(2);
