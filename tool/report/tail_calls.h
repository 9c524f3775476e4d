/* Finds the tail calls whose time --trace leaves out of the function that makes them. */
#pragma once

#include "tool/replay/names.h"

/* The symbols of other modules that the function can jump to instead of returning. It finds none without the function's
 * symbol and code. */
GPtrArray *tail_calls_to_imports(struct location *function);
