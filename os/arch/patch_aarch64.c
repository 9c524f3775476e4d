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
static uintptr_t slot_of_stub(const struct code_bounds *code, uintptr_t stub)
{
    if (code_holds(code, stub, INSTRUCTION_SIZE) && *(const uint32_t *)stub == BTI_C)
        stub += INSTRUCTION_SIZE;
    const uint32_t *words = (const uint32_t *)stub;
    if (!code_holds(code, stub, 4 * sizeof *words) || (words[0] & 0x9f00001f) != 0x90000010 ||
        (words[1] & 0xffc003ff) != 0xf9400211 || words[3] != BRANCH_TO_X17)
        return 0;
    intptr_t pages = signed_field((words[0] >> 5 & 0x7ffff) << 2 | (words[0] >> 29 & 3), 21);
    return (stub & ~(uintptr_t)0xfff) + (uintptr_t)(pages * 0x1000) + (words[1] >> 10 & 0xfff) * sizeof(uintptr_t);
}

/* B and BL differ only in their top bit. */
struct code_branch cpu_branch_at(const struct code_bounds *code, uintptr_t address)
{
    bool is_instruction = address % INSTRUCTION_SIZE == 0 && code_holds(code, address, INSTRUCTION_SIZE);
    uint32_t word = is_instruction ? *(const uint32_t *)address : 0;
    if ((word >> 26 & 0x1f) != 0x05)
        return (struct code_branch){0};
    uintptr_t target = address + (uintptr_t)(signed_field(word, 26) * INSTRUCTION_SIZE);
    return (struct code_branch){target, slot_of_stub(code, target)};
}

bool cpu_plan_call_patch(const struct code_bounds *code, uintptr_t return_address, uintptr_t target,
                         struct code_patch *patch)
{
    *patch = (struct code_patch){return_address - INSTRUCTION_SIZE, NOP, INSTRUCTION_SIZE};
    if (!code_holds(code, patch->address, INSTRUCTION_SIZE))
        return false;
    struct code_branch branch = cpu_branch_at(code, patch->address);
    return *(const uint32_t *)patch->address >> 26 == 0x25 &&
           (branch.target == target || code_slot_holds(code, branch.slot, target));
}

bool cpu_plan_jump_patch(const struct code_bounds *code, uintptr_t address, uintptr_t target, struct code_patch *patch)
{
    (void)code, (void)address, (void)target, (void)patch;
    return false;
}

struct code_step cpu_step_at(const struct code_bounds *code, uintptr_t address)
{
    if (address % INSTRUCTION_SIZE != 0 || !code_holds(code, address, INSTRUCTION_SIZE))
        return (struct code_step){0};
    uint32_t word = *(const uint32_t *)address;
    struct code_step step = {STEP_PLAIN, address + INSTRUCTION_SIZE, cpu_branch_at(code, address)};
    bool tests_bit = (word >> 25 & 0x3f) == 0x1b;
    if (step.branch.target) {
        step.kind = word >> 31 ? STEP_CALL : STEP_JUMP;
    } else if (word >> 24 == 0x54 || (word >> 25 & 0x3f) == 0x1a || tests_bit) { /* b.cond, cbz, tbz */
        step.kind = STEP_CONDITIONAL;
        step.branch.target = address + (uintptr_t)(signed_field(word >> 5, tests_bit ? 14 : 19) * INSTRUCTION_SIZE);
    } else if (word >> 25 == 0x6b) { /* blr, br, ret */
        step.kind = (word >> 21 & 7) == 1 ? STEP_CALL : STEP_UNKNOWN;
    }
    return step;
}
