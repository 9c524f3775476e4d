#include "tool/types/evidence.h"

#include <string.h>

#include "tool/types/flow.h"
#include "tool/types/spelling.h"

/* A block's type shows soon after it is made, and a callee puts its arguments in place at once. */
enum { MAX_STEPS = 500, MAX_PROLOGUE = 32, MAX_CLAIMS = 256 };

/* In a callee, the block at this offset stands for the address of a slot that holds it, as in push_back(new T). */
#define BY_REFERENCE (INT64_C(1) << 48)

struct path {
    struct state state;
    uint32_t index;
};

struct follower {
    struct machine machine; /* first, so that its callback can find the rest */
    GArray *scopes;
    struct fate *fate;
    uint64_t call; /* its address */
    bool is_late, is_callee;
};

void claims_add(GArray *claims, struct claim claim, const char *what, const char *name)
{
    while (type_is(claim.type, TYPE_ARRAY) && type_target(claim.type) &&
           type_target(claim.type)->size < claim.type->size)
        claim.type = type_target(claim.type);
    EACH_EVIDENCE (old, claims) {
        if (old->type == claim.type && old->offset == claim.offset && old->kind == claim.kind &&
            old->owner.addr == claim.owner.addr) {
            old->is_late &= claim.is_late;
            return;
        }
    }
    g_autoptr(GString) evidence = g_string_new(what);
    if (name && name[0])
        g_string_append_printf(evidence, " %s", name);
    const char *function = claim.owner.addr ? die_name(&claim.owner) : "";
    if (function[0])
        g_string_append_printf(evidence, " %s %.*s",
                               claim.kind == CLAIM_RETURN || claim.kind == CLAIM_ARGUMENT ? "of" : "in",
                               (int)strcspn(function + 1, "<") + 1, function);
    claim.evidence = intern(evidence->str);
    if (claims->len < MAX_CLAIMS)
        g_array_append_val(claims, claim);
}

static bool encloses_call(const struct follower *follower, const Dwarf_Die *scope)
{
    for (guint i = 0; i < follower->scopes->len; i++)
        if (g_array_index(follower->scopes, Dwarf_Die, i).addr == scope->addr)
            return true;
    return false;
}

static void claim_place(struct follower *follower, const struct place *place, struct value block)
{
    const struct binding *binding = place->binding;
    Dwarf_Die variable = binding ? binding->variable : (Dwarf_Die){0};
    bool is_parameter = binding && dwarf_tag(&variable) == DW_TAG_formal_parameter;
    if (block.stride || (follower->is_callee && !is_parameter))
        return;
    /* gcc may leave a variable that is no longer needed in its slot while the slot is used again. */
    if (binding && !follower->is_callee && binding->is_in_memory && !binding->is_home &&
        binding->type->kind == TYPE_POINTER && binding->start <= follower->call && follower->call < binding->end)
        return;
    struct claim claim = {type_pointee(place->member.type),
                          block.offset,
                          NULL,
                          binding ? binding->owner : follower->machine.routine->function,
                          CLAIM_VARIABLE,
                          follower->is_late};
    if (block.offset == BY_REFERENCE) {
        claim.type = type_pointee(claim.type);
        claim.offset = 0;
    }
    if (binding && (follower->is_callee || !encloses_call(follower, &binding->owner)))
        claim.kind = CLAIM_ARGUMENT;
    /* Branches that end alike share their ending, which then has the variables of only one of them. */
    else if (binding && !binding->is_home && !encloses_call(follower, &binding->scope))
        return;
    claims_add(follower->fate->claims, claim,
               place->is_member     ? "member"
               : is_parameter       ? "parameter"
               : place->member.name ? "variable"
                                    : "store through a pointer",
               place->member.name);
}

static void note_store(struct machine *machine, struct value address, struct value block)
{
    struct place place;
    if (machine_place_at(machine, address, true, &place))
        claim_place((struct follower *)machine, &place, block);
}

/* gcc gives a variable an empty range where it lives between two instructions. That is of the path that runs
 * straight on, and not of those that jump there. */
static bool is_live(const struct binding *binding, uint64_t address, bool has_jumped)
{
    return binding->start <= address && (address < binding->end || (address == binding->start && !has_jumped));
}

static void look_at_variables(struct follower *follower, uint64_t address, bool has_jumped)
{
    struct machine *machine = &follower->machine;
    struct place place;
    EACH_BINDING (binding, machine->routine->in_registers) {
        if (!is_live(binding, address, has_jumped))
            continue;
        struct value value = machine_locate(machine, binding);
        if (value.kind == VALUE_BLOCK && place_in_variable(binding, 0, 0, &place))
            claim_place(follower, &place, value);
        else if (value.kind != VALUE_BLOCK && address < binding->end)
            machine_bind(machine, binding);
    }
    EACH_BINDING (binding, machine->routine->in_memory) {
        if (binding->is_home || !is_live(binding, address, has_jumped))
            continue;
        struct value start = machine_locate(machine, binding);
        for (uint32_t i = 0; start.kind == VALUE_STACK && i < machine->state.slot_count; i++) {
            const struct slot *slot = &machine->state.slots[i];
            uint64_t offset = (uint64_t)slot->offset - (uint64_t)start.offset;
            if (slot->value.kind == VALUE_BLOCK && offset < binding->size &&
                place_in_variable(binding, offset, 0, &place))
                claim_place(follower, &place, slot->value);
        }
    }
}

/* Running the callee's first instructions needs no calling convention, which the compiler's clones do not keep. */
static void enter_callee(struct follower *follower, const struct instruction *call)
{
    struct program *program = follower->machine.routine->program;
    struct follower callee = {.fate = follower->fate, .is_late = follower->is_late, .is_callee = true};
    state_at_entry(&callee.machine.state);
    const struct state *state = &follower->machine.state;
    for (int i = 0; i < ARGUMENT_COUNT; i++) {
        struct value argument = state->registers[argument_registers[i]];
        for (const struct slot *slot = state->slots; slot < state->slots + state->slot_count; slot++)
            if (argument.kind == VALUE_STACK && argument.offset == slot->offset && !argument.stride &&
                slot->value.kind == VALUE_BLOCK && !slot->value.offset)
                argument = (struct value){.kind = VALUE_BLOCK, .offset = BY_REFERENCE};
        if (argument.kind == VALUE_BLOCK)
            callee.machine.state.registers[argument_registers[i]] = argument;
    }
    uint64_t entry = state_holds_block(&callee.machine.state) ? program_callee(program, call).address : 0;
    if (!entry || program_is_folded(program, entry))
        return;
    struct routine *routine = callee.machine.routine = routine_at(program, entry);
    callee.machine.stored = note_store;
    uint32_t first = routine ? routine_find(routine, entry) : NO_INSTRUCTION;
    for (uint32_t i = first; first != NO_INSTRUCTION && i < MIN(first + MAX_PROLOGUE, routine->count); i++) {
        look_at_variables(&callee, routine->code[i].address, false);
        if (routine->code[i].operation >= OP_CALL)
            break;
        machine_step(&callee.machine, i);
    }
}

static struct type *find_class(struct follower *follower, const char *name)
{
    struct catalog *catalog = follower->machine.routine->program->catalog;
    const char *tidy = spelling_tidy(name);
    const char *last = tidy;
    for (const char *at = tidy; (at = strstr(at, "::")) && at < tidy + strcspn(tidy, "<"); at += 2)
        last = at + 2;
    GArray *named = unit_named(catalog_unit_of(catalog, &follower->machine.routine->function), last);
    for (guint i = 0; named && i < named->len; i++) {
        Dwarf_Die *die = &g_array_index(named, Dwarf_Die, i);
        if (die_is_record(die) && type_name(type_from(catalog, die)) == tidy)
            return type_from(catalog, die);
    }
    return NULL;
}

static void look_at_write(struct follower *follower, const struct instruction *instruction)
{
    const struct value *registers = follower->machine.state.registers;
    const struct operand *to = &instruction->to;
    if (to->kind != OPERAND_MEMORY || to->base == NO_REGISTER || to->index != NO_REGISTER || to->size < WORD ||
        registers[to->base].kind != VALUE_BLOCK || registers[to->base].stride)
        return;
    int64_t offset = registers[to->base].offset + to->constant;
    struct value value = instruction->from.kind == OPERAND_REGISTER   ? registers[instruction->from.base]
                         : instruction->from.kind == OPERAND_CONSTANT ? value_constant(instruction->from.constant)
                                                                      : UNKNOWN_VALUE;
    const char *name = value_is_constant(value) && follower->machine.routine->function.addr
                           ? program_class_of_vtable(follower->machine.routine->program, (uint64_t)value.offset)
                           : NULL;
    follower->fate->stores_count |= !name && (offset == 0 || offset == WORD) && value.kind == VALUE_NUMBER;
    if (name)
        claims_add(follower->fate->claims,
                   (struct claim){find_class(follower, name), offset, NULL, follower->machine.routine->function,
                                  CLAIM_VTABLE, follower->is_late},
                   "vtable set", NULL);
}

static void note_return(struct follower *follower, struct value value)
{
    struct routine *routine = follower->machine.routine;
    if (value.kind != VALUE_BLOCK || value.stride)
        return;
    struct type *result = routine->function.addr ? type_of(routine->program->catalog, &routine->function) : NULL;
    if (routine->function.addr && !result)
        return;
    follower->fate->is_returned |= value.offset == 0;
    if (type_is(result, TYPE_POINTER))
        claims_add(
            follower->fate->claims,
            (struct claim){type_target(result), value.offset, NULL, routine->function, CLAIM_RETURN, follower->is_late},
            "return type", NULL);
}

/* Returns the next instruction of this path, or NO_INSTRUCTION. */
static uint32_t take_step(struct follower *follower, uint32_t index, GArray *waiting)
{
    struct machine *machine = &follower->machine;
    struct routine *routine = machine->routine;
    const struct instruction *instruction = &routine->code[index];
    enum operation operation = instruction->operation;
    uint32_t target = routine->steps[index].target;
    bool is_tail_call = operation == OP_JUMP && target == NO_INSTRUCTION;
    if (operation == OP_CALL || is_tail_call)
        enter_callee(follower, instruction);
    if (operation == OP_MOVE)
        look_at_write(follower, instruction);
    machine_step(machine, index);
    if (is_tail_call)
        machine_call(machine, instruction);
    if (operation == OP_RETURN || is_tail_call)
        note_return(follower, machine->state.registers[REGISTER_RESULT]);
    bool is_null_check =
        machine->state.has_tested_block && (operation == OP_BRANCH_IF_ZERO || operation == OP_BRANCH_UNLESS_ZERO);
    if (operation == OP_JUMP || (is_null_check && operation == OP_BRANCH_UNLESS_ZERO)) {
        follower->is_late |= operation == OP_JUMP && target != NO_INSTRUCTION && target != index + 1;
        return target;
    }
    if (target != NO_INSTRUCTION && !is_null_check) {
        follower->is_late = true;
        g_array_append_vals(waiting, &(struct path){machine->state, target}, 1);
    }
    return flow_goes_on(routine, index) ? index + 1 : NO_INSTRUCTION;
}

void claims_gather(const struct machine *machine, uint32_t index, GArray *scopes, bool is_by_pointer, struct fate *fate)
{
    struct routine *routine = machine->routine;
    struct follower follower = {*machine, scopes, fate, 0, false, false};
    struct value block = {.kind = VALUE_BLOCK};
    struct value destination = machine->state.registers[argument_registers[0]];
    follower.machine.stored = note_store;
    if (routine->code[index].operation != OP_CALL) {
        note_return(&follower, is_by_pointer ? UNKNOWN_VALUE : block);
        return;
    }
    machine_step(&follower.machine, index);
    if (is_by_pointer)
        machine_store(&follower.machine, destination, block, WORD);
    else
        follower.machine.state.registers[REGISTER_RESULT] = block;

    follower.call = routine->code[index].address;

    g_autofree bool *is_seen = g_new0(bool, routine->count);
    g_autoptr(GArray) waiting = g_array_new(FALSE, FALSE, sizeof(struct path));
    is_seen[index] = true;
    uint32_t previous = index;
    uint32_t at = flow_goes_on(routine, index) ? index + 1 : NO_INSTRUCTION;
    for (guint steps = 0, taken = 0; steps < MAX_STEPS; steps++) {
        while (at == NO_INSTRUCTION || is_seen[at] || !state_holds_block(&follower.machine.state)) {
            if (taken == waiting->len)
                return;
            const struct path *path = &g_array_index(waiting, struct path, taken++);
            follower.machine.state = path->state;
            follower.is_late = true;
            previous = at = path->index;
        }
        is_seen[at] = true;
        look_at_variables(&follower, routine->code[at].address, at != previous + 1);
        previous = at;
        at = take_step(&follower, at, waiting);
    }
}
