/* Each patch changes only the opcode byte, and leaves either an instruction of the same length or a return. */
#include "os/patch.h"

#include <string.h>

enum {
    CALL = 0xe8,
    JUMP = 0xe9,
    SHORT_JUMP = 0xeb,
    INDIRECT = 0xff,
    CALL_THROUGH_SLOT = 0x15,
    JUMP_THROUGH_SLOT = 0x25,
    BOUND_PREFIX = 0xf2,
    TEST_CONSTANT = 0xa9, /* test eax, imm32 */
    TEST_MEMORY = 0x85,   /* test [rip + rel32], edx */
    RETURN = 0xc3,
    SHORT_LENGTH = 2,
    DIRECT_LENGTH = 5,
    INDIRECT_LENGTH = 6,
};

/* The target of the 32-bit displacement that ends an instruction. */
static uintptr_t destination(uintptr_t instruction_end)
{
    int32_t distance;
    memcpy(&distance, (const void *)(instruction_end - sizeof distance), sizeof distance);
    return instruction_end + (uintptr_t)(intptr_t)distance;
}

static uintptr_t slot_of(const struct code_bounds *code, uintptr_t address, uint8_t form)
{
    const uint8_t *bytes = (const uint8_t *)address;
    return code_holds(code, address, INDIRECT_LENGTH) && bytes[0] == INDIRECT && bytes[1] == form
               ? destination(address + INDIRECT_LENGTH)
               : 0;
}

static bool is_through_slot(const struct code_bounds *code, uintptr_t address, uint8_t form, uintptr_t target)
{
    return code_slot_holds(code, slot_of(code, address, form), target);
}

/* A PLT stub may have endbr64, a bnd prefix, or a load of its index before its jump. */
static uintptr_t slot_of_stub(const struct code_bounds *code, uintptr_t stub)
{
    static const uint8_t endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa};
    static const uint8_t load_number[] = {0x41, 0xbb};
    const size_t load_length = 6;
    if (code_holds(code, stub, sizeof endbr64) && memcmp((void *)stub, endbr64, sizeof endbr64) == 0)
        stub += sizeof endbr64;
    if (code_holds(code, stub, load_length) && memcmp((void *)stub, load_number, sizeof load_number) == 0)
        stub += load_length;
    if (code_holds(code, stub, 1) && *(const uint8_t *)stub == BOUND_PREFIX)
        stub++;
    return slot_of(code, stub, JUMP_THROUGH_SLOT);
}

static bool is_direct(const struct code_bounds *code, uintptr_t address, uint8_t opcode, uintptr_t target)
{
    if (!code_holds(code, address, DIRECT_LENGTH) || *(const uint8_t *)address != opcode)
        return false;
    uintptr_t reached = destination(address + DIRECT_LENGTH);
    return reached == target || code_slot_holds(code, slot_of_stub(code, reached), target);
}

struct code_branch cpu_branch_at(const struct code_bounds *code, uintptr_t address)
{
    const uint8_t *opcode = (const uint8_t *)address;
    uintptr_t target = 0;
    if (code_holds(code, address, DIRECT_LENGTH) && (*opcode == CALL || *opcode == JUMP))
        target = destination(address + DIRECT_LENGTH);
    else if (code_holds(code, address, SHORT_LENGTH) && *opcode == SHORT_JUMP)
        target = address + SHORT_LENGTH + (uintptr_t)(int8_t)opcode[1];
    else
        return (struct code_branch){0, slot_of(code, address, CALL_THROUGH_SLOT) |
                                           slot_of(code, address, JUMP_THROUGH_SLOT)};
    return (struct code_branch){target, slot_of_stub(code, target)};
}

bool cpu_plan_call_patch(const struct code_bounds *code, uintptr_t return_address, uintptr_t target,
                         struct code_patch *patch)
{
    *patch = (struct code_patch){return_address - DIRECT_LENGTH, TEST_CONSTANT, 1};
    if (is_direct(code, patch->address, CALL, target))
        return true;
    *patch = (struct code_patch){return_address - INDIRECT_LENGTH, TEST_MEMORY, 1};
    return is_through_slot(code, patch->address, CALL_THROUGH_SLOT, target);
}

/* The code is not disassembled. A false match would need the bytes of another instruction to equal this exact 32-bit
 * displacement. */
bool cpu_plan_jump_patch(const struct code_bounds *code, uintptr_t address, uintptr_t target, struct code_patch *patch)
{
    *patch = (struct code_patch){address, RETURN, 1};
    return is_direct(code, address, JUMP, target) || is_through_slot(code, address, JUMP_THROUGH_SLOT, target);
}
