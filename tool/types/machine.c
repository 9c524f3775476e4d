#include "tool/types/machine.h"

#include <string.h>

/* The offset given to the stack pointer once it is realigned. It is far from all earlier slots, so that none
 * overlap. */
enum { ALIGNED_STACK = -(1 << 28) };

static void forget_slots(struct state *state, int64_t offset, int64_t size)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < state->slot_count; i++)
        if (state->slots[i].offset >= offset + size || state->slots[i].offset + state->slots[i].size <= offset)
            state->slots[kept++] = state->slots[i];
    state->slot_count = kept;
}

void machine_store(struct machine *machine, struct value address, struct value value, uint8_t size)
{
    struct state *state = &machine->state;
    if (value.kind == VALUE_BLOCK && machine->stored)
        machine->stored(machine, address, value);
    if (address.kind != VALUE_STACK || address.stride)
        return;
    forget_slots(state, address.offset, size);
    if (value.kind == VALUE_NUMBER && value.stride == 1 && !value.offset && !value.arguments && !value.is_product)
        return;
    if (state->slot_count == MAX_SLOTS)
        memmove(state->slots, state->slots + 1, --state->slot_count * sizeof *state->slots);
    state->slots[state->slot_count++] = (struct slot){address.offset, size, value};
}

static struct value with_type(struct value value, const struct place *place)
{
    struct type *target = type_pointee(place->member.type);
    bool is_useful = target && (target->size || target->kind == TYPE_OTHER) && target->kind != TYPE_SCALAR;
    bool is_known = value.kind == VALUE_BLOCK || value.kind == VALUE_STACK ||
                    (value_is_constant(value) && value.offset) ||
                    (value.kind == VALUE_POINTER && value.offset == 0 && type_starts_with(value.type, target));
    return is_useful && !is_known ? (struct value){.kind = VALUE_POINTER, .type = target} : value;
}

void machine_bind(struct machine *machine, const struct binding *binding)
{
    struct place place = {{binding->type, NULL}, binding, false};
    if (binding->offset == 0 && (binding->type->kind == TYPE_POINTER || place_in_variable(binding, 0, 0, &place)))
        machine->state.registers[binding->base] = with_type(machine->state.registers[binding->base], &place);
}

/* A number gets its identity when it is first read, so that its copies share it. */
static struct value read_register(struct machine *machine, uint8_t number)
{
    if (number == NO_REGISTER)
        return value_constant(0);
    struct value *value = &machine->state.registers[number];
    if (value->kind == VALUE_NUMBER && value->stride && !value->identity)
        value->identity = (uint32_t)(machine->address * REGISTER_COUNT + number + 1) & ~GLOBAL_IDENTITY;
    return *value;
}

static struct value address_of(struct machine *machine, const struct operand *operand)
{
    struct value index = read_register(machine, operand->index);
    if (operand->scale > 1)
        index = value_multiply(index, value_constant(operand->scale));
    return value_add(value_add(read_register(machine, operand->base), index), value_constant(operand->constant));
}

static struct value load(struct machine *machine, struct value address, uint8_t size)
{
    const struct slot *slot =
        address.kind == VALUE_STACK && !address.stride ? state_slot_at(&machine->state, address.offset) : NULL;
    struct value value = slot && slot->size >= size ? slot->value : UNKNOWN_VALUE;
    struct place place;
    if (size != WORD)
        return value;
    uint64_t target =
        value_is_constant(address) ? program_slot_target(machine->routine->program, (uint64_t)address.offset) : 0;
    if (target)
        return value_constant((int64_t)target);
    uint64_t offset = (uint64_t)address.offset - machine->routine->program->parts.image_base;
    if (value_is_constant(address) && offset < GLOBAL_IDENTITY)
        value.identity = (uint32_t)offset | GLOBAL_IDENTITY;
    return machine_place_at(machine, address, false, &place) ? with_type(value, &place) : value;
}

/* `word` is 1 for the second word of a vector. */
static struct value read_operand(struct machine *machine, const struct operand *operand, uint8_t word)
{
    struct value value = UNKNOWN_VALUE;
    if (operand->kind == OPERAND_CONSTANT)
        return value_constant(operand->constant);
    if (operand->kind == OPERAND_REGISTER)
        value = read_register(machine, operand->base + word);
    else if (operand->kind == OPERAND_MEMORY)
        value = load(machine, value_add(address_of(machine, operand), value_constant(word * WORD)),
                     MIN(operand->size, WORD));
    return operand->size >= WORD || (operand->size == 4 && value.kind == VALUE_NUMBER) ? value : UNKNOWN_VALUE;
}

struct member machine_callee_type(struct machine *machine, const struct instruction *call)
{
    struct place place;
    if (call->to.kind == OPERAND_MEMORY && machine_place_at(machine, address_of(machine, &call->to), true, &place))
        return (struct member){type_pointee(place.member.type), place.member.name};
    struct value target = read_operand(machine, &call->to, 0);
    uint64_t global = machine->routine->program->parts.image_base + (target.identity & ~GLOBAL_IDENTITY);
    if ((target.identity & GLOBAL_IDENTITY) && machine_place_at(machine, value_constant((int64_t)global), true, &place))
        return (struct member){type_pointee(place.member.type), place.member.name};
    return (struct member){target.kind == VALUE_POINTER ? target.type : NULL, NULL};
}

static void write_operand(struct machine *machine, const struct operand *operand, uint8_t word, struct value value)
{
    value = operand->size >= WORD || (operand->size == 4 && value.kind == VALUE_NUMBER) ? value : UNKNOWN_VALUE;
    if (operand->kind == OPERAND_REGISTER)
        machine->state.registers[operand->base + word] = value;
    else if (operand->kind == OPERAND_MEMORY)
        machine_store(machine, value_add(address_of(machine, operand), value_constant(word * WORD)), value,
                      MIN(operand->size, WORD));
}

static void move(struct machine *machine, const struct instruction *instruction)
{
    const struct operand *to = &instruction->to;
    bool is_wide = instruction->from.size > WORD && to->size > WORD;
    struct value high = is_wide ? read_operand(machine, &instruction->from, 1) : UNKNOWN_VALUE;
    write_operand(machine, to, 0, read_operand(machine, &instruction->from, 0));
    if (is_wide || (to->kind == OPERAND_REGISTER && to->base >= GENERAL_REGISTERS))
        write_operand(machine, to, 1, high);
}

static bool returns_first_argument(const char *symbol)
{
    static const char *const names[] = {"memset",       "memcpy",       "memmove",       "strcpy",       "strncpy",
                                        "__memset_chk", "__memcpy_chk", "__memmove_chk", "__strcpy_chk", NULL};
    return g_strv_contains(names, symbol);
}

/* Forgets a variable whose address is passed to a callee, which may write to it. */
static void forget_variable(struct machine *machine, int64_t offset)
{
    uint64_t size = MAX(WORD, bindings_fixed_size(machine->routine->in_memory, NO_REGISTER, offset));
    for (int base = 0; base < GENERAL_REGISTERS; base++) {
        const struct value *value = &machine->state.registers[base];
        int64_t from_base = (int64_t)((uint64_t)offset - (uint64_t)value->offset);
        if (value->kind == VALUE_STACK)
            size = MAX(size, bindings_fixed_size(machine->routine->in_memory, (uint8_t)base, from_base));
    }
    forget_slots(&machine->state, offset, (int64_t)MIN(size, INT32_MAX));
}

/* gcc keeps values in any register that it knows the callee to leave alone. */
static bool may_clobber(const struct machine *machine, const struct instruction *call, int number)
{
    bool is_direct = call->operation == OP_CALL && call->to.kind == OPERAND_CONSTANT;
    struct routine *callee = is_direct ? routine_at(machine->routine->program, (uint64_t)call->to.constant) : NULL;
    return !callee || (callee->clobbered >> number & 1);
}

/* On Windows the prologue of a large frame calls this to touch its pages. It keeps the arguments, and the frame's size.
 */
static bool is_stack_probe(struct program *program, const struct instruction *call)
{
    const char *symbol = program->parts.is_windows ? program_callee(program, call).symbol : "";
    return symbol[0] == '_' && (strcmp(symbol, "___chkstk_ms") == 0 || strcmp(symbol, "__chkstk") == 0);
}

void machine_call(struct machine *machine, const struct instruction *instruction)
{
    if (is_stack_probe(machine->routine->program, instruction))
        return;
    const struct calling_convention *convention = machine->routine->program->convention;
    struct value *registers = machine->state.registers;
    struct value first = registers[convention->arguments[0]];
    for (int i = 0; i < convention->argument_count; i++)
        if (registers[convention->arguments[i]].kind == VALUE_STACK)
            forget_variable(machine, registers[convention->arguments[i]].offset);
    for (int i = 0; i < REGISTER_COUNT; i++)
        if (!(convention->callee_saved >> i & 1) &&
            (registers[i].kind != VALUE_BLOCK || may_clobber(machine, instruction, i)))
            registers[i] = UNKNOWN_VALUE;
    if (first.kind == VALUE_BLOCK &&
        returns_first_argument(program_callee(machine->routine->program, instruction).symbol))
        registers[REGISTER_RESULT] = first;
}

static struct value calculate(struct machine *machine, const struct instruction *instruction)
{
    struct value from = read_operand(machine, &instruction->from, 0);
    struct value to =
        instruction->factor ? value_constant(instruction->factor) : read_operand(machine, &instruction->to, 0);
    switch (instruction->operation) {
    case OP_CONDITIONAL_MOVE:
        return value_join(to, from);
    case OP_ADD:
        return value_add(to, from);
    case OP_SUBTRACT:
        return value_subtract(to, from);
    case OP_MULTIPLY:
        return value_multiply(to, from);
    default:
        /* Clearing the low bits aligns a pointer. */
        if (to.kind == VALUE_BLOCK && value_is_constant(from) && from.offset < 0)
            return (struct value){.kind = VALUE_BLOCK, .stride = 1};
        return to.kind == VALUE_STACK && instruction->to.base == REGISTER_STACK
                   ? (struct value){.kind = VALUE_STACK, .offset = ALIGNED_STACK}
                   : UNKNOWN_VALUE;
    }
}

void machine_step(struct machine *machine, uint32_t index)
{
    const struct instruction *instruction = &machine->routine->code[index];
    const struct operand *to = &instruction->to;
    struct state *state = &machine->state;
    struct value *stack = &state->registers[REGISTER_STACK];
    machine->address = instruction->address;
    state->has_tested_block &= !instruction->sets_flags && instruction->operation != OP_CALL;
    switch (instruction->operation) {
    case OP_MOVE:
        move(machine, instruction);
        break;
    case OP_MOVE_HIGH:
        write_operand(machine, to, to->base >= GENERAL_REGISTERS, read_operand(machine, &instruction->from, 0));
        break;
    case OP_ADDRESS:
        write_operand(machine, to, 0,
                      instruction->from.kind == OPERAND_MEMORY ? address_of(machine, &instruction->from)
                                                               : UNKNOWN_VALUE);
        break;
    case OP_CONDITIONAL_MOVE:
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_MULTIPLY:
    case OP_AND:
        write_operand(machine, to, 0, calculate(machine, instruction));
        break;
    case OP_PUSH:
        stack->offset -= WORD;
        machine_store(machine, *stack,
                      to->kind == OPERAND_REGISTER &&
                              !(machine->routine->program->convention->callee_saved >> to->base & 1)
                          ? state->registers[to->base]
                          : UNKNOWN_VALUE,
                      WORD);
        break;
    case OP_POP:
        write_operand(machine, to, 0, load(machine, *stack, WORD));
        stack->offset += WORD;
        break;
    case OP_TEST_ZERO:
        state->has_tested_block = read_operand(machine, to, 0).kind == VALUE_BLOCK;
        break;
    case OP_CALL:
        machine_call(machine, instruction);
        break;
    case OP_OTHER:
        for (uint8_t word = 0; to->kind == OPERAND_MEMORY && word * WORD < to->size; word++)
            write_operand(machine, to, word, UNKNOWN_VALUE);
        break;
    default:
        break;
    }
    for (uint64_t rest = instruction->clobbered; rest; rest &= rest - 1)
        state->registers[__builtin_ctzll(rest)] = UNKNOWN_VALUE;
}
