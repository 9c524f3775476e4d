#include "tool/types/evidence.h"

#include <string.h>

#include "tool/types/flow.h"
#include "tool/types/spelling.h"

/* Small limits suffice: typed uses come soon after an allocation, and a callee stores its arguments in its prologue. */
enum { MAX_STEPS = 500, MAX_PROLOGUE = 32, MAX_EVIDENCE_ITEMS = 256 };

/* A special offset, used in a callee: the value is the address of a pointer to the block, as in push_back(new T). */
#define BY_REFERENCE (INT64_C(1) << 48)

struct path {
    struct state state;
    uint32_t index;
};

struct tracker {
    struct machine machine; /* first, so that its callback can find the rest */
    GArray *scopes;
    struct block_uses *uses;
    uint64_t call; /* the address of the allocating call */
    bool is_conditional, is_callee;
};

/* The length of a function's name without its template arguments. An operator's name may have brackets of its own. */
static int bare_length(const char *function)
{
    if (!g_str_has_prefix(function, "operator"))
        return (int)strcspn(function + 1, "<") + 1;
    int length = (int)strlen(function);
    for (int at = length - 1, depth = 0; function[length - 1] == '>' && at > (int)strlen("operator"); at--) {
        depth += (function[at] == '>') - (function[at] == '<');
        if (depth == 0)
            return at - (function[at - 1] == ' ');
    }
    return length;
}

void evidence_add(GArray *items, struct type_evidence item, const char *what, const char *name)
{
    while (type_is(item.type, TYPE_ARRAY) && type_target(item.type) && type_target(item.type)->size < item.type->size)
        item.type = type_target(item.type);
    EACH_EVIDENCE (old, items) {
        if (old->type == item.type && old->offset == item.offset && old->kind == item.kind &&
            old->owner.addr == item.owner.addr && old->is_reference == item.is_reference) {
            old->is_conditional &= item.is_conditional;
            return;
        }
    }
    g_autoptr(GString) description = g_string_new(what);
    if (name && name[0])
        g_string_append_printf(description, " %s", name);
    const char *function = item.owner.addr ? die_name(&item.owner) : "";
    if (function[0])
        g_string_append_printf(description, " %s %.*s",
                               item.kind == EVIDENCE_RETURN || item.kind == EVIDENCE_ARGUMENT ? "of" : "in",
                               bare_length(function), function);
    item.description = intern(description->str);
    if (items->len < MAX_EVIDENCE_ITEMS)
        g_array_append_val(items, item);
}

static bool encloses_call(const struct tracker *tracker, const Dwarf_Die *scope)
{
    for (guint i = 0; i < tracker->scopes->len; i++)
        if (g_array_index(tracker->scopes, Dwarf_Die, i).addr == scope->addr)
            return true;
    return false;
}

static void add_place_evidence(struct tracker *tracker, const struct place *place, struct value block)
{
    const struct binding *binding = place->binding;
    Dwarf_Die variable = binding ? binding->variable : (Dwarf_Die){0};
    bool is_parameter = binding && dwarf_tag(&variable) == DW_TAG_formal_parameter;
    if (tracker->is_callee && (block.stride || !is_parameter))
        return;
    /* gcc may still locate a dead variable in a stack slot after the slot has been reused. */
    if (binding && !tracker->is_callee && binding->is_in_memory && !binding->has_fixed_location &&
        binding->type->kind == TYPE_POINTER && binding->start <= tracker->call && tracker->call < binding->end)
        return;
    struct type_evidence item = {type_pointee(place->member.type),
                                 block.stride ? VARYING_OFFSET : block.offset,
                                 NULL,
                                 binding ? binding->owner : tracker->machine.routine->function,
                                 EVIDENCE_VARIABLE,
                                 tracker->is_conditional,
                                 type_is_reference(place->member.type) && block.offset != BY_REFERENCE,
                                 false};
    if (block.offset == BY_REFERENCE) {
        item.type = type_pointee(item.type);
        item.offset = 0;
    }
    if (binding && (tracker->is_callee || !encloses_call(tracker, &binding->owner)))
        item.kind = EVIDENCE_ARGUMENT;
    /* Branches with identical endings share that code, and DWARF then lists the variables of only one branch. */
    else if (binding && !binding->has_fixed_location && !encloses_call(tracker, &binding->scope))
        return;
    tracker->uses->is_in_member |= place->is_member;
    tracker->uses->is_in_outer_member |= place->is_member && !binding;
    evidence_add(tracker->uses->evidence, item,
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
        add_place_evidence((struct tracker *)machine, &place, block);
}

/* gcc gives an empty range to a variable that is live only between two instructions. Such a range applies to the
 * fall-through path, not to paths that jump there. */
static bool is_live(const struct binding *binding, uint64_t address, bool has_jumped)
{
    return binding->start <= address && (address < binding->end || (address == binding->start && !has_jumped));
}

static void examine_variables(struct tracker *tracker, uint64_t address, bool has_jumped)
{
    struct machine *machine = &tracker->machine;
    struct place place;
    EACH_BINDING (binding, bindings_near(machine->routine->in_registers, address)) {
        if (!is_live(binding, address, has_jumped))
            continue;
        struct value value = machine_locate(machine, binding);
        if (value.kind == VALUE_BLOCK && place_in_variable(binding, 0, 0, &place))
            add_place_evidence(tracker, &place, value);
        else if (value.kind != VALUE_BLOCK && address < binding->end)
            machine_bind(machine, binding);
    }
    EACH_BINDING (binding, bindings_near(machine->routine->in_memory, address)) {
        if (binding->has_fixed_location || !is_live(binding, address, has_jumped))
            continue;
        struct value start = machine_locate(machine, binding);
        for (uint32_t i = 0; start.kind == VALUE_STACK && i < machine->state.slot_count; i++) {
            const struct slot *slot = &machine->state.slots[i];
            uint64_t offset = (uint64_t)slot->offset - (uint64_t)start.offset;
            if (slot->value.kind == VALUE_BLOCK && offset < binding->size &&
                place_in_variable(binding, offset, 0, &place))
                add_place_evidence(tracker, &place, slot->value);
        }
    }
}

/* Finds the parameter that receives the block by running the callee's prologue. The calling convention cannot be used
 * for that, because functions cloned by the compiler do not follow it. */
static void enter_callee(struct tracker *tracker, const struct instruction *call)
{
    struct program *program = tracker->machine.routine->program;
    struct tracker callee = {.uses = tracker->uses, .is_conditional = tracker->is_conditional, .is_callee = true};
    const struct calling_convention *convention = program->convention;
    state_at_entry(&callee.machine.state, convention);
    const struct state *state = &tracker->machine.state;
    for (int i = 0; i < convention->argument_count; i++) {
        struct value argument = state->registers[convention->arguments[i]];
        for (const struct slot *slot = state->slots; slot < state->slots + state->slot_count; slot++)
            if (argument.kind == VALUE_STACK && argument.offset == slot->offset && !argument.stride &&
                slot->value.kind == VALUE_BLOCK && !slot->value.offset)
                argument = (struct value){.kind = VALUE_BLOCK, .offset = BY_REFERENCE};
        if (argument.kind == VALUE_BLOCK)
            callee.machine.state.registers[convention->arguments[i]] = argument;
    }
    uint64_t entry = state_holds_block(&callee.machine.state) ? program_callee(program, call).address : 0;
    if (!entry || program_is_folded(program, entry))
        return;
    struct routine *routine = callee.machine.routine = routine_at(program, entry);
    callee.machine.stored = note_store;
    uint32_t first = routine ? routine_find(routine, entry) : NO_INSTRUCTION;
    for (uint32_t i = first; first != NO_INSTRUCTION && i < MIN(first + MAX_PROLOGUE, routine->count); i++) {
        examine_variables(&callee, routine->code[i].address, false);
        if (routine->code[i].operation >= OP_CALL)
            break;
        machine_step(&callee.machine, i);
    }
}

static struct type *find_class(struct tracker *tracker, const char *name)
{
    struct catalog *catalog = tracker->machine.routine->program->catalog;
    const char *normalized = spelling_normalize(name);
    const char *last = normalized;
    for (const char *at = normalized; (at = strstr(at, "::")) && at < normalized + strcspn(normalized, "<"); at += 2)
        last = at + 2;
    GArray *named = unit_named(catalog_unit_of(catalog, &tracker->machine.routine->function), last);
    for (guint i = 0; named && i < named->len; i++) {
        Dwarf_Die *die = &g_array_index(named, Dwarf_Die, i);
        if (die_is_record(die) && type_name(type_from(catalog, die)) == normalized)
            return type_from(catalog, die);
    }
    return NULL;
}

static void examine_write(struct tracker *tracker, const struct instruction *instruction)
{
    const struct value *registers = tracker->machine.state.registers;
    const struct operand *to = &instruction->to;
    if (to->kind != OPERAND_MEMORY || to->base == NO_REGISTER || to->size < WORD ||
        registers[to->base].kind != VALUE_BLOCK)
        return;
    int64_t offset = registers[to->base].offset + to->constant;
    struct value value = instruction->from.kind == OPERAND_REGISTER   ? registers[instruction->from.base]
                         : instruction->from.kind == OPERAND_CONSTANT ? value_constant(instruction->from.constant)
                                                                      : UNKNOWN_VALUE;
    tracker->uses->stores_pointer |= value.kind == VALUE_POINTER || value.kind == VALUE_BLOCK;
    if (to->index != NO_REGISTER || registers[to->base].stride)
        return;
    const char *name = value_is_constant(value) && tracker->machine.routine->function.addr
                           ? program_class_of_vtable(tracker->machine.routine->program, (uint64_t)value.offset)
                           : NULL;
    tracker->uses->stores_count |= !name && (offset == 0 || offset == WORD) && value.kind == VALUE_NUMBER;
    if (name)
        evidence_add(tracker->uses->evidence,
                     (struct type_evidence){find_class(tracker, name), offset, NULL, tracker->machine.routine->function,
                                            EVIDENCE_VTABLE, tracker->is_conditional, false, false},
                     "vtable set", NULL);
}

static void note_return(struct tracker *tracker, struct value value)
{
    struct routine *routine = tracker->machine.routine;
    if (value.kind != VALUE_BLOCK)
        return;
    struct type *result = routine->function.addr ? type_of(routine->program->catalog, &routine->function) : NULL;
    if (routine->function.addr && !result)
        return;
    struct block_uses *uses = tracker->uses;
    int64_t offset = value.stride ? VARYING_OFFSET : value.offset;
    uses->is_returned |= offset == 0;
    if (offset > 0 && type_is(result, TYPE_POINTER) && !type_is_reference(result) &&
        !type_is_byte(type_target(result))) {
        value.kind = VALUE_NUMBER;
        uses->returned_offset = uses->returns_inside ? value_join(uses->returned_offset, value) : value;
        uses->returns_inside = true;
    }
    if (type_is(result, TYPE_POINTER))
        evidence_add(tracker->uses->evidence,
                     (struct type_evidence){type_target(result), offset, NULL, routine->function, EVIDENCE_RETURN,
                                            tracker->is_conditional, type_is_reference(result), false},
                     "return type", NULL);
}

/* Returns the next instruction of this path, or NO_INSTRUCTION. */
static uint32_t take_step(struct tracker *tracker, uint32_t index, GArray *pending)
{
    struct machine *machine = &tracker->machine;
    struct routine *routine = machine->routine;
    const struct instruction *instruction = &routine->code[index];
    enum operation operation = instruction->operation;
    uint32_t target = routine->steps[index].target;
    bool is_tail_call = operation == OP_JUMP && target == NO_INSTRUCTION;
    if (operation == OP_CALL || is_tail_call)
        enter_callee(tracker, instruction);
    if (operation == OP_MOVE)
        examine_write(tracker, instruction);
    machine_step(machine, index);
    if (is_tail_call)
        machine_call(machine, instruction);
    if (operation == OP_RETURN || is_tail_call)
        note_return(tracker, machine->state.registers[REGISTER_RESULT]);
    bool is_null_check =
        machine->state.has_tested_block && (operation == OP_BRANCH_IF_ZERO || operation == OP_BRANCH_UNLESS_ZERO);
    if (operation == OP_JUMP || (is_null_check && operation == OP_BRANCH_UNLESS_ZERO)) {
        tracker->is_conditional |= operation == OP_JUMP && target != NO_INSTRUCTION && target != index + 1;
        return target;
    }
    if (target != NO_INSTRUCTION && !is_null_check) {
        tracker->is_conditional = true;
        g_array_append_vals(pending, &(struct path){machine->state, target}, 1);
    }
    return flow_falls_through(routine, index) ? index + 1 : NO_INSTRUCTION;
}

void evidence_gather(const struct machine *machine, uint32_t index, GArray *scopes, bool is_by_pointer,
                     struct block_uses *uses)
{
    struct routine *routine = machine->routine;
    struct tracker tracker = {*machine, scopes, uses, 0, false, false};
    struct value block = {.kind = VALUE_BLOCK};
    struct value destination = machine->state.registers[routine->program->convention->arguments[0]];
    tracker.machine.stored = note_store;
    if (routine->code[index].operation != OP_CALL) {
        note_return(&tracker, is_by_pointer ? UNKNOWN_VALUE : block);
        return;
    }
    machine_step(&tracker.machine, index);
    if (is_by_pointer)
        machine_store(&tracker.machine, destination, block, WORD);
    else
        tracker.machine.state.registers[REGISTER_RESULT] = block;

    tracker.call = routine->code[index].address;

    g_autofree bool *is_seen = g_new0(bool, routine->count);
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(struct path));
    is_seen[index] = true;
    uint32_t previous = index;
    uint32_t at = flow_falls_through(routine, index) ? index + 1 : NO_INSTRUCTION;
    for (guint steps = 0, taken = 0; steps < MAX_STEPS; steps++) {
        while (at == NO_INSTRUCTION || is_seen[at] || !state_holds_block(&tracker.machine.state)) {
            if (taken == pending->len)
                return;
            const struct path *path = &g_array_index(pending, struct path, taken++);
            tracker.machine.state = path->state;
            tracker.is_conditional = true;
            previous = at = path->index;
        }
        is_seen[at] = true;
        examine_variables(&tracker, routine->code[at].address, at != previous + 1);
        previous = at;
        at = take_step(&tracker, at, pending);
    }
}
