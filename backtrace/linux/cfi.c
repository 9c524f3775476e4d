#include "backtrace/linux/cfi.h"

#include "os/cpu.h"

/* DWARF's numbers for the instructions. The last three keep an operand in their low six bits. */
enum {
    CFA_NOP,
    CFA_SET_LOC,
    CFA_ADVANCE_LOC1,
    CFA_ADVANCE_LOC2,
    CFA_ADVANCE_LOC4,
    CFA_OFFSET_EXTENDED,
    CFA_RESTORE_EXTENDED,
    CFA_UNDEFINED,
    CFA_SAME_VALUE,
    CFA_REGISTER,
    CFA_REMEMBER_STATE,
    CFA_RESTORE_STATE,
    CFA_DEF_CFA,
    CFA_DEF_CFA_REGISTER,
    CFA_DEF_CFA_OFFSET,
    CFA_DEF_CFA_EXPRESSION,
    CFA_EXPRESSION,
    CFA_OFFSET_EXTENDED_SF,
    CFA_DEF_CFA_SF,
    CFA_DEF_CFA_OFFSET_SF,
    CFA_VAL_OFFSET,
    CFA_VAL_OFFSET_SF,
    CFA_VAL_EXPRESSION,
    CFA_NEGATE_RA_STATE_WITH_PC = 0x2c,
    CFA_NEGATE_RA_STATE,
    CFA_GNU_ARGS_SIZE,
    CFA_GNU_NEGATIVE_OFFSET_EXTENDED,
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
};
enum { OPERAND_MASK = 0x3f };

/* The operations of DWARF expressions that PLT stubs, signal frames and realigned frames use. */
enum {
    OP_DEREF = 0x06,
    OP_AND = 0x1a,
    OP_PLUS = 0x22,
    OP_PLUS_UCONST = 0x23,
    OP_SHL = 0x24,
    OP_GE = 0x2a,
    OP_LIT0 = 0x30,
    OP_BREG0 = 0x70,
    OP_RANGE = 32,
};

enum { MAX_REMEMBERED = 8, MAX_OPERANDS = 4 };

struct machine {
    const struct eh_function *function;
    uintptr_t target, location;
    struct cfi_row row, initial;
    /* Kept while an expression gives the CFA: gcc later changes only the register or only the offset. */
    uint8_t cfa_base;
    int32_t cfa_offset;
    struct cfi_row remembered[MAX_REMEMBERED];
    unsigned remembered_count;
};

static const struct cfi_value unknown = {.base = CFI_UNKNOWN};

static struct cfi_value sum(enum cfi_base base, int64_t offset)
{
    return offset == (int32_t)offset ? (struct cfi_value){(int32_t)offset, (uint8_t)base, false} : unknown;
}

static struct cfi_value load(struct cfi_value address)
{
    return address.is_loaded || address.base < CFI_SP ? unknown
                                                      : (struct cfi_value){address.offset, address.base, true};
}

static enum cfi_base base_of(uint64_t dwarf_register)
{
    return dwarf_register == CPU_DWARF_SP ? CFI_SP : dwarf_register == CPU_DWARF_FP ? CFI_FP : CFI_UNKNOWN;
}

static struct cfi_value combine(uint64_t operation, struct cfi_value left, struct cfi_value right)
{
    if (left.is_loaded || right.is_loaded || right.base != CFI_CONSTANT)
        return unknown;
    if (operation == OP_PLUS)
        return sum(left.base, (int64_t)left.offset + right.offset);
    if (left.base != CFI_CONSTANT)
        return unknown;
    if (operation == OP_AND)
        return sum(CFI_CONSTANT, left.offset & right.offset);
    if (operation == OP_GE)
        return sum(CFI_CONSTANT, left.offset >= right.offset);
    bool is_shift = operation == OP_SHL && right.offset >= 0 && right.offset < 31;
    return is_shift ? sum(CFI_CONSTANT, (int64_t)left.offset * (1 << right.offset)) : unknown;
}

static struct cfi_value read_register_operand(const struct machine *machine, uint64_t number, struct eh_reader *code)
{
    int64_t offset = eh_read_sleb128(code);
    /* A PLT's expression looks only at the low bits of the program counter. */
    if (number == CPU_DWARF_PC)
        return offset == 0 ? sum(CFI_CONSTANT, (int64_t)(machine->target % CPU_PAGE_SIZE)) : unknown;
    return sum(base_of(number), offset);
}

/* Reads a block, and evaluates it with `first` on the stack. */
static struct cfi_value evaluate(const struct machine *machine, struct eh_reader *instructions, struct cfi_value first)
{
    struct eh_reader code = eh_read_part(instructions, eh_read_uleb128(instructions));
    struct cfi_value stack[MAX_OPERANDS + 1] = {first};
    struct cfi_value *top = stack;
    while (code.at < code.end) {
        uint64_t operation = eh_read_unsigned(&code, 1);
        bool has_room = top < stack + MAX_OPERANDS;
        if (operation - OP_LIT0 < OP_RANGE && has_room) {
            *++top = sum(CFI_CONSTANT, (int64_t)(operation - OP_LIT0));
        } else if (operation - OP_BREG0 < OP_RANGE && has_room) {
            *++top = read_register_operand(machine, operation - OP_BREG0, &code);
        } else if (operation == OP_DEREF) {
            *top = load(*top);
        } else if (operation == OP_PLUS_UCONST) {
            *top = combine(OP_PLUS, *top, sum(CFI_CONSTANT, (int64_t)eh_read_uleb128(&code)));
        } else if (top > stack &&
                   (operation == OP_PLUS || operation == OP_AND || operation == OP_GE || operation == OP_SHL)) {
            top--;
            *top = combine(operation, top[0], top[1]);
        } else {
            return unknown;
        }
    }
    return code.has_failed ? unknown : *top;
}

static int64_t scaled(const struct machine *machine, uint64_t factor)
{
    return (int64_t)(factor * (uint64_t)machine->function->data_alignment);
}

static void define_cfa(struct machine *machine, enum cfi_base base, int64_t offset)
{
    machine->row.cfa = sum(base, offset);
    machine->cfa_base = (uint8_t)base;
    machine->cfa_offset = (int32_t)offset;
}

/* False if `opcode` is not one of those that define the CFA. */
static bool run_cfa_instruction(struct machine *machine, uint64_t opcode, struct eh_reader *code)
{
    bool has_register = opcode == CFA_DEF_CFA || opcode == CFA_DEF_CFA_SF || opcode == CFA_DEF_CFA_REGISTER;
    enum cfi_base base = has_register ? base_of(eh_read_uleb128(code)) : machine->cfa_base;
    if (opcode == CFA_DEF_CFA || opcode == CFA_DEF_CFA_OFFSET)
        define_cfa(machine, base, (int64_t)eh_read_uleb128(code));
    else if (opcode == CFA_DEF_CFA_SF || opcode == CFA_DEF_CFA_OFFSET_SF)
        define_cfa(machine, base, scaled(machine, (uint64_t)eh_read_sleb128(code)));
    else if (opcode == CFA_DEF_CFA_REGISTER)
        define_cfa(machine, base, machine->cfa_offset);
    else if (opcode == CFA_DEF_CFA_EXPRESSION)
        machine->row.cfa = evaluate(machine, code, unknown);
    else
        return false;
    return true;
}

/* False if `opcode` is not one of those that say where a register was saved. */
static bool run_register_instruction(struct machine *machine, uint64_t opcode, uint64_t number, struct eh_reader *code)
{
    bool is_pc = number == machine->function->return_register;
    struct cfi_value value = unknown;
    switch (opcode) {
    case CFA_OFFSET_EXTENDED:
        value = load(sum(CFI_CFA, scaled(machine, eh_read_uleb128(code))));
        break;
    case CFA_OFFSET_EXTENDED_SF:
        value = load(sum(CFI_CFA, scaled(machine, (uint64_t)eh_read_sleb128(code))));
        break;
    case CFA_GNU_NEGATIVE_OFFSET_EXTENDED:
        value = load(sum(CFI_CFA, scaled(machine, -eh_read_uleb128(code))));
        break;
    case CFA_EXPRESSION:
        value = load(evaluate(machine, code, sum(CFI_CFA, 0)));
        break;
    case CFA_VAL_EXPRESSION:
        value = evaluate(machine, code, sum(CFI_CFA, 0));
        break;
    case CFA_RESTORE_EXTENDED:
        value = is_pc ? machine->initial.pc : machine->initial.fp;
        break;
    case CFA_UNDEFINED:
        value.base = CFI_UNDEFINED;
        break;
    case CFA_SAME_VALUE:
        value.base = CFI_UNCHANGED;
        break;
    case CFA_REGISTER:
    case CFA_VAL_OFFSET:
    case CFA_VAL_OFFSET_SF:
        eh_read_uleb128(code);
        break;
    default:
        return false;
    }
    if (is_pc)
        machine->row.pc = value;
    else if (number == CPU_DWARF_FP)
        machine->row.fp = value;
    return true;
}

static bool restore_state(struct machine *machine)
{
    if (machine->remembered_count == 0)
        return false;
    machine->row = machine->remembered[--machine->remembered_count];
    if (!machine->row.cfa.is_loaded)
        define_cfa(machine, machine->row.cfa.base, machine->row.cfa.offset);
    return true;
}

static bool run_instruction(struct machine *machine, struct eh_reader *code)
{
    uint64_t opcode = eh_read_unsigned(code, 1);
    uint64_t operand = opcode & OPERAND_MASK;
    switch (opcode > OPERAND_MASK ? opcode - operand : opcode) {
    case CFA_ADVANCE_LOC:
        machine->location += operand * machine->function->code_alignment;
        return true;
    case CFA_ADVANCE_LOC1:
    case CFA_ADVANCE_LOC2:
    case CFA_ADVANCE_LOC4:
        operand = eh_read_unsigned(code, (size_t)1 << (opcode - CFA_ADVANCE_LOC1));
        machine->location += operand * machine->function->code_alignment;
        return true;
    case CFA_SET_LOC:
        machine->location = eh_read_pointer(code, machine->function->pointer_encoding);
        return true;
    case CFA_OFFSET:
        return run_register_instruction(machine, CFA_OFFSET_EXTENDED, operand, code);
    case CFA_RESTORE:
        return run_register_instruction(machine, CFA_RESTORE_EXTENDED, operand, code);
    case CFA_REMEMBER_STATE:
        if (machine->remembered_count == MAX_REMEMBERED)
            return false;
        machine->remembered[machine->remembered_count++] = machine->row;
        return true;
    case CFA_RESTORE_STATE:
        return restore_state(machine);
    case CFA_GNU_ARGS_SIZE:
        eh_read_uleb128(code);
        return true;
    case CFA_NOP:
    /* These mark a return address as signed. The walk removes the signature from every one. */
    case CFA_NEGATE_RA_STATE:
    case CFA_NEGATE_RA_STATE_WITH_PC:
        return true;
    default:
        return run_cfa_instruction(machine, opcode, code) ||
               run_register_instruction(machine, opcode, eh_read_uleb128(code), code);
    }
}

static bool run(struct machine *machine, struct eh_reader code)
{
    while (code.at < code.end && machine->location <= machine->target)
        if (!run_instruction(machine, &code))
            return false;
    return !code.has_failed;
}

bool cfi_row_at(const struct eh_function *function, uintptr_t address, struct cfi_row *row)
{
    struct machine machine = {.function = function, .target = address, .location = function->start};
    define_cfa(&machine, CFI_UNKNOWN, 0);
    if (!run(&machine, function->initial_instructions))
        return false;
    machine.initial = machine.row;
    if (!run(&machine, function->instructions))
        return false;
    *row = machine.row;
    return true;
}

bool cfi_skip_instruction(const struct eh_function *function, struct eh_reader *code, uintptr_t *location)
{
    struct machine machine = {.function = function, .location = *location, .remembered_count = 1};
    bool is_known = run_instruction(&machine, code);
    *location = machine.location;
    return is_known && !code->has_failed;
}
