/* The routine that every trampoline calls. It keeps all of the program's registers and flags, because a compiler that
 * knows a function's code may keep a value in any register that this code leaves alone. */
#pragma once

#include <stdbool.h>

#include "format/patch_plan.h"
#include "os/compiler.h"

/* The stack, from the stub's frame pointer up to the patched function's return address. */
struct stub_frame {
    uintptr_t fp;
    uint64_t now; /* 0 until the clock has been read */
    uintptr_t saved[2];
    uintptr_t target; /* of a tail call */
    const struct hook_operands *operands;
    char skipped[HOOK_STACK_SKIP];
    uintptr_t return_address;
};

#ifdef __x86_64__
#define STUB_KEEPS_REGISTERS __attribute__((no_caller_saved_registers))
#else
#define STUB_KEEPS_REGISTERS
#endif
#define STUB_DONE UINT64_MAX

/* The stub tries the hooks in this order, and saves more registers for each. Only the last may use the vector and x87
 * registers, or call anything.
 *
 * The first two are for an entry or a return with no other flag. They set `now` to STUB_DONE if they have handled it.
 */
STUB_KEEPS_REGISTERS void patched_hook_enter(struct stub_frame *frame) OS_HIDDEN;
STUB_KEEPS_REGISTERS void patched_hook_return(struct stub_frame *frame) OS_HIDDEN;
/* False if the slow path is needed. */
bool patched_hook_fast(const struct stub_frame *frame) OS_HIDDEN;
void patched_hook_slow(const struct stub_frame *frame) OS_HIDDEN;

/* Makes the stub ready for this processor, and returns its address. 0 if there is none. */
uintptr_t stub_prepare(void);

/* Whether the processor checks this thread's return addresses against copies. */
bool stub_has_shadow_stack(void);
