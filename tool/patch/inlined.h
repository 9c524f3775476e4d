/* Finds the functions that the compiler has copied into their callers. A patch cannot see those calls. */
#pragma once

#include "tool/patch/code_file.h"

/* The sorted, interned names of those that match any of the patterns. Empty without debug information. */
GPtrArray *inlined_functions(const struct code_file *file, const char *patterns);
