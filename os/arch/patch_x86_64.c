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

static bool is_one_of(uint8_t byte, const char *bytes)
{
    while (*bytes && (uint8_t)*bytes != byte)
        bytes++;
    return *bytes != '\0';
}

/* The length of a ModRM byte, with its index byte and displacement. */
static size_t operand_length(const uint8_t *modrm)
{
    unsigned mode = *modrm >> 6;
    bool has_index = mode != 3 && (*modrm & 7) == 4;
    bool has_no_base = mode == 0 && (modrm[has_index] & 7) == 5;
    return 1U + has_index + (mode == 2 || has_no_base ? 4U : mode == 1);
}

/* The length, from its opcode on, of an instruction that does not branch; or 0 if it is unknown. */
static size_t plain_length(const uint8_t *at, size_t word_size, bool is_wide)
{
    uint8_t opcode = *at;
    unsigned variant = at[1] >> 3 & 7;
    if (opcode == 0x0f) {
        bool is_known = at[1] >> 4 == 4 || at[1] >> 4 == 9 || /* cmov, set */
                        is_one_of(at[1], "\x10\x11\x16\x1e\x1f\x28\x29\x57\x6c\x6e\x6f\x7e\x7f\xaf\xb0\xb1\xb6\xb7\xb8"
                                         "\xbc\xbd\xbe\xbf\xc1\xd4\xd6\xef");
        return is_known ? 2 + operand_length(at + 2) : 0;
    }
    if (opcode >> 4 == 5 || is_one_of(opcode, "\x90\x98\x99\xc9")) /* push, pop, nop, sign extensions, leave */
        return 1;
    if (opcode >> 3 == 0x17) /* mov of a constant */
        return 1 + (is_wide ? 8 : word_size);
    if (opcode < 0x40 && (opcode & 6) == 4) /* arithmetic on the accumulator */
        return 1 + (opcode & 1 ? word_size : 1);
    size_t length = 1 + operand_length(at + 1);
    if (is_one_of(opcode, "\x6b\x80\x83\xc0\xc1\xc6") || (opcode == 0xf6 && variant == 0))
        return length + 1;
    if (is_one_of(opcode, "\x69\x81\xc7") || (opcode == 0xf7 && variant == 0))
        return length + word_size;
    bool is_known = (opcode < 0x40 && (opcode & 7) < 4) || (opcode == 0xff && variant < 2) ||
                    is_one_of(opcode, "\x63\x84\x85\x86\x87\x88\x89\x8a\x8b\x8d\xd1\xd3\xf6\xf7");
    return is_known ? length : 0;
}

struct code_step cpu_step_at(const struct code_bounds *code, uintptr_t address)
{
    enum { MAX_PREFIXES = 4, MAX_READ = MAX_PREFIXES + 1 + 6 };
    if (!code_holds(code, address, MAX_READ))
        return (struct code_step){0};
    const uint8_t *at = (const uint8_t *)address;
    size_t word_size = 4;
    for (size_t i = 0; i < MAX_PREFIXES && is_one_of(*at, "\x2e\x3e\x64\x66\x67\xf0\xf2\xf3"); i++)
        word_size = *at++ == 0x66 ? 2 : word_size;
    bool is_wide = *at >> 3 == 9; /* REX.W */
    at += *at >> 4 == 4;
    address = (uintptr_t)at;
    unsigned variant = at[1] >> 3 & 7;
    if (*at == CALL || (*at == 0xff && variant == 2))
        return (struct code_step){STEP_CALL, address + (*at == CALL ? DIRECT_LENGTH : 1 + operand_length(at + 1)),
                                  cpu_branch_at(code, address)};
    if (*at == JUMP || *at == SHORT_JUMP || (*at == 0xff && variant == 4))
        return (struct code_step){STEP_JUMP, 0, cpu_branch_at(code, address)};
    if (*at >> 4 == 7)
        return (struct code_step){STEP_CONDITIONAL, address + 2, {address + 2 + (uintptr_t)(int8_t)at[1], 0}};
    if (*at == 0x0f && at[1] >> 4 == 8)
        return (struct code_step){STEP_CONDITIONAL, address + 6, {destination(address + 6), 0}};
    size_t length = plain_length(at, is_wide ? 4 : word_size, is_wide);
    return (struct code_step){length ? STEP_PLAIN : STEP_UNKNOWN, address + length, {0, 0}};
}
