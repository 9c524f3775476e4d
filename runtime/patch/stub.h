/* The routine that every trampoline calls. It keeps all of the program's registers and flags, because a compiler that
 * knows a function's code may keep a value in any register that this code leaves alone. */
#pragma once

#include <stdbool.h>

#include "format/patch_plan.h"
#include "os/compiler.h"

/* The stack, from where the stub has saved the registers up to the patched function's return address. */
struct stub_frame {
    uintptr_t fp, scratch[8], flags;
    uintptr_t target; /* of a tail call */
    const struct hook_operands *operands;
    char skipped[HOOK_STACK_SKIP];
    uintptr_t return_address;
};

/* The stub calls these two hooks. The first must leave the vector and x87 registers alone, and so may call nothing. If
 * it returns false, the stub saves those too, and calls the second. */
bool patched_hook_fast(const struct stub_frame *frame) OS_HIDDEN;
void patched_hook_slow(const struct stub_frame *frame) OS_HIDDEN;

/* Makes the stub ready for this processor, and returns its address. 0 if there is none. */
uintptr_t stub_prepare(void);

/* Whether the processor checks this thread's return addresses against copies. */
bool stub_has_shadow_stack(void);
