/* Included before the corpus of types.c, in place of the functions that Windows lacks. */
#pragma once

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#define reallocarray(block, count, size) realloc(block, (count) * (size))
#define aligned_alloc(alignment, size) _aligned_malloc(size, alignment)
#define posix_memalign(result, alignment, size) (!(*(result) = _aligned_malloc(size, alignment)))
#define strndup(text, length) _strdup(text)
