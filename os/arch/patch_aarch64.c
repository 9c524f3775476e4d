/* The architecture lets a running BL become a NOP, but not a B become a RET, so jumps stay. */
#include "os/patch.h"

#define NOP 0xd503201fU
#define BTI_C 0xd503245fU /* bti c */
#define BRANCH_TO_X17 0xd61f0220U

enum { INSTRUCTION_SIZE = 4 };

static intptr_t signed_field(uint32_t bits, int width)
{
    return (intptr_t)((int32_t)(bits << (32 - width)) >> (32 - width));
}

/* adrp x16, page; ldr x17, [x16, offset]; add x16, x16, offset; br x17 */
static bool is_stub_of(const struct code_bounds *code, uintptr_t stub, uintptr_t target)
{
    if (code_holds(code, stub, INSTRUCTION_SIZE) && *(const uint32_t *)stub == BTI_C)
        stub += INSTRUCTION_SIZE;
    const uint32_t *words = (const uint32_t *)stub;
    if (!code_holds(code, stub, 4 * sizeof *words) || (words[0] & 0x9f00001f) != 0x90000010 ||
        (words[1] & 0xffc003ff) != 0xf9400211 || words[3] != BRANCH_TO_X17)
        return false;
    intptr_t pages = signed_field((words[0] >> 5 & 0x7ffff) << 2 | (words[0] >> 29 & 3), 21);
    uintptr_t slot = (stub & ~(uintptr_t)0xfff) + (uintptr_t)(pages * 0x1000) + (words[1] >> 10 & 0xfff) * sizeof slot;
    return code_slot_holds(code, slot, target);
}

bool cpu_plan_call_patch(const struct code_bounds *code, uintptr_t return_address, uintptr_t target,
                         struct code_patch *patch)
{
    *patch = (struct code_patch){return_address - INSTRUCTION_SIZE, NOP, INSTRUCTION_SIZE};
    if (!code_holds(code, patch->address, INSTRUCTION_SIZE))
        return false;
    uint32_t word = *(const uint32_t *)patch->address;
    uintptr_t reached = patch->address + (uintptr_t)(signed_field(word, 26) * INSTRUCTION_SIZE);
    return word >> 26 == 0x25 && (reached == target || is_stub_of(code, reached, target));
}

bool cpu_plan_jump_patch(const struct code_bounds *code, uintptr_t address, uintptr_t target, struct code_patch *patch)
{
    (void)code, (void)address, (void)target, (void)patch;
    return false;
}
