/* The type that a program states for a block. Any thread; no allocation; signal-safe. */
#pragma once

#include <stddef.h>

#include "os/compiler.h"

static inline const char *tag_without_keyword(const char *type)
{
    static const char *const keywords[] = {"struct ", "union ", "enum ", "class "};
    /* No string function: the program may have replaced it with a traced one, and we do not hold the guard yet. */
    for (size_t i = 0; type && i < COUNT_OF(keywords); i++) {
        size_t same = 0;
        while (keywords[i][same] && keywords[i][same] == type[same])
            same++;
        if (!keywords[i][same])
            return type + same;
    }
    return type;
}
