/* Turns off calls in code that other threads may be running. Only an instruction that is seen to lead to `target`,
 * directly or through the loader's tables, is changed; any other is left alone.
 * One thread at a time, inside a critical section; no allocation. False if the system does not let code be changed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool os_disable_call(uintptr_t return_address, uintptr_t target);

/* Makes each jump to `target` in a stretch of code a return, where the processor allows that. */
bool os_disable_jumps(uintptr_t start, uintptr_t end, uintptr_t target);

/* A code segment, and the loaded object that contains it. */
struct code_bounds {
    uintptr_t start, end;
    uintptr_t object_start, object_end;
};

/* Stores a word of a loaded object, such as an entry of its GOT, even if the loader has made the page read-only. */
bool os_patch_word(uintptr_t address, uintptr_t value);

/* False unless `address` is in a segment that can be read and executed. */
bool os_find_code(uintptr_t address, struct code_bounds *code);

/* Where a call or jump goes: to `target`, or if `slot` is not 0, to the address that is stored there. */
struct code_branch {
    uintptr_t target, slot;
};

/* Zero if the bytes at `address` are no such instruction. They may only look like one, so check where it leads. */
struct code_branch cpu_branch_at(const struct code_bounds *code, uintptr_t address);

/* One instruction. Only those that are usual in simple functions are known, and a return is not among them. */
struct code_step {
    enum { STEP_UNKNOWN, STEP_PLAIN, STEP_CALL, STEP_JUMP, STEP_CONDITIONAL } kind;
    uintptr_t next;
    struct code_branch branch; /* zero if it goes through a register */
};
struct code_step cpu_step_at(const struct code_bounds *code, uintptr_t address);

/* The rest is the interface between patch.c and the files of each system and processor. */

/* One atomic store. */
struct code_patch {
    uintptr_t address;
    uint32_t value;
    uint32_t size; /* 1 or 4 */
};

bool os_apply_patch(const struct code_patch *patch);

bool cpu_plan_call_patch(const struct code_bounds *code, uintptr_t return_address, uintptr_t target,
                         struct code_patch *patch);
bool cpu_plan_jump_patch(const struct code_bounds *code, uintptr_t address, uintptr_t target, struct code_patch *patch);

static inline bool code_holds(const struct code_bounds *code, uintptr_t address, size_t size)
{
    return address >= code->start && address <= code->end && size <= code->end - address;
}

/* Whether `slot` is a word of the object, and holds `target`. */
bool code_slot_holds(const struct code_bounds *code, uintptr_t slot, uintptr_t target);
