/* Hooks the functions of signatures.h in the allocators that are loaded at start-up. Each hook passes its call to the
 * function that it replaced. The hooks follow the rules of sampling.h. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "os/compiler.h"

extern _Atomic bool extensions_are_hooked OS_HIDDEN;

/* Any thread; no allocation. Only the first call has an effect. Needs next_ensure_found. */
void extensions_hook_slow(void);

static inline void extensions_hook(void)
{
    if (UNLIKELY(!LOAD_RELAXED(extensions_are_hooked)))
        extensions_hook_slow();
}

/* Whether `function` is the hook of a function that allocates. Any thread, after extensions_hook. */
bool extensions_allocate_at(uintptr_t function);
