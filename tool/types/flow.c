#include "tool/types/flow.h"

#include <string.h>

#include "tool/symbols/debug_info.h"

/* Values only lose precision, so the analysis converges in a few rounds. The limit guards against misdecoded code. */
enum { MAX_ROUNDS = 40 };

static bool never_returns(struct program *program, const struct instruction *call)
{
    static const char *const names[] = {"abort",
                                        "exit",
                                        "_exit",
                                        "_assert",
                                        "_wassert",
                                        "ExitProcess",
                                        "ExitThread",
                                        "__assert_fail",
                                        "__stack_chk_fail",
                                        "__cxa_throw",
                                        "__cxa_rethrow",
                                        "_Unwind_Resume",
                                        "longjmp",
                                        "_longjmp",
                                        "siglongjmp",
                                        "__longjmp_chk",
                                        "err",
                                        "errx",
                                        "pthread_exit",
                                        "_ZSt9terminatev",
                                        "__clang_call_terminate",
                                        "__cxa_throw_bad_array_new_length",
                                        NULL};
    struct callee callee = program_callee(program, call);
    if (g_strv_contains(names, callee.symbol) ||
        (g_str_has_prefix(callee.symbol, "_ZSt") && strstr(callee.symbol, "__throw_")))
        return true;
    Dwarf_Die function;
    return callee.address && debug_info_entry_at(program->parts.debug_info, callee.address, &function) &&
           dwarf_hasattr_integrate(&function, DW_AT_noreturn);
}

bool flow_falls_through(struct routine *routine, uint32_t index)
{
    const struct instruction *instruction = &routine->code[index];
    enum operation operation = instruction->operation;
    if (operation == OP_JUMP || operation == OP_RETURN || operation == OP_TRAP || index + 1 == routine->count ||
        instruction[1].address != instruction->address + instruction->length)
        return false;
    struct step *step = &routine->steps[index];
    if (operation == OP_CALL && !step->is_call_known) {
        step->is_call_known = true;
        step->never_returns = never_returns(routine->program, instruction);
    }
    return !step->never_returns;
}

struct solver {
    struct machine machine;
    bool *is_pending, *is_reached;
    struct state at_switch, at_call; /* the entry states for code that no direct jump reaches */
    bool has_switch, has_call;
};

static void arrive(struct solver *solver, uint32_t index, const struct state *state)
{
    struct step *step = &solver->machine.routine->steps[index];
    step->is_leader = true;
    if (!step->state) {
        step->state = g_memdup2(state, state_size(state));
        solver->is_pending[index] = true;
    } else if (state_join(step->state, state)) {
        solver->is_pending[index] = true;
    }
}

static void bind_variables(struct machine *machine, uint32_t index)
{
    for (GSList *each = machine->routine->steps[index].bindings; each; each = each->next)
        machine_bind(machine, each->data);
}

static void run_block(struct solver *solver, uint32_t index)
{
    struct machine *machine = &solver->machine;
    struct routine *routine = machine->routine;
    solver->is_pending[index] = false;
    memcpy(&machine->state, routine->steps[index].state, state_size(routine->steps[index].state));
    for (;; index++) {
        const struct instruction *instruction = &routine->code[index];
        solver->is_reached[index] = true;
        bind_variables(machine, index);
        machine_step(machine, index);
        if (routine->steps[index].target != NO_INSTRUCTION)
            arrive(solver, routine->steps[index].target, &machine->state);
        /* An indirect jump after the stack frame has been popped is a tail call, not a switch. */
        if (instruction->operation == OP_JUMP && instruction->to.kind != OPERAND_CONSTANT) {
            bool has_frame = machine->state.registers[REGISTER_STACK].offset != -WORD;
            if (!solver->has_switch || (has_frame && solver->at_switch.registers[REGISTER_STACK].offset == -WORD))
                solver->at_switch = machine->state;
            else if (has_frame)
                state_join(&solver->at_switch, &machine->state);
            solver->has_switch = true;
        }
        if (instruction->operation == OP_CALL && !solver->has_call) {
            solver->at_call = machine->state;
            state_forget_all(&solver->at_call);
            solver->has_call = true;
        }
        if (!flow_falls_through(routine, index))
            return;
        if (routine->steps[index + 1].is_leader) {
            arrive(solver, index + 1, &machine->state);
            return;
        }
    }
}

static bool is_padding(const struct instruction *instruction)
{
    return instruction->operation == OP_TRAP || (instruction->operation == OP_OTHER && !instruction->clobbered &&
                                                 !instruction->sets_flags && instruction->to.kind == OPERAND_NONE);
}

/* Runs the code that no direct jump reaches: switch cases and exception handlers. Returns whether work is pending. */
static bool enter_unreached(struct solver *solver, GArray *entries)
{
    struct routine *routine = solver->machine.routine;
    const struct state *from = solver->has_switch ? &solver->at_switch : &solver->at_call;
    for (uint32_t i = 0; i < routine->count; i++) {
        if (solver->is_reached[i] || is_padding(&routine->code[i]))
            continue;
        g_array_append_val(entries, i);
        arrive(solver, i, from);
        run_block(solver, i);
    }
    for (guint i = 0; i < entries->len; i++)
        arrive(solver, g_array_index(entries, uint32_t, i), from);
    return memchr(solver->is_pending, true, routine->count) != NULL;
}

static void solve(struct routine *routine)
{
    g_autofree struct solver *solver = g_new0(struct solver, 1);
    g_autofree bool *marks = g_new0(bool, 2 * (size_t)routine->count);
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    solver->machine.routine = routine;
    solver->is_pending = marks;
    solver->is_reached = marks + routine->count;
    state_at_entry(&solver->at_call, routine->program->convention);
    uint32_t entry = routine_find(routine, routine->entry);
    if (entry == NO_INSTRUCTION)
        return;
    arrive(solver, entry, &solver->at_call);
    state_forget_all(&solver->at_call);
    for (int round = 0; round < MAX_ROUNDS; round++) {
        for (uint32_t i = 0; i < routine->count; i++)
            if (solver->is_pending[i])
                run_block(solver, i);
        if (!memchr(solver->is_pending, true, routine->count) && !enter_unreached(solver, entries))
            return;
    }
    for (uint32_t i = 0; i < routine->count; i++)
        if (routine->steps[i].state)
            state_forget_all(routine->steps[i].state);
}

bool flow_run_to(struct machine *machine, struct routine *routine, uint32_t index)
{
    if (!routine->is_solved)
        solve(routine);
    routine->is_solved = true;
    uint32_t at = index;
    while (!routine->steps[at].state)
        if (at == 0 || !flow_falls_through(routine, --at))
            return false;
    *machine = (struct machine){.routine = routine};
    memcpy(&machine->state, routine->steps[at].state, state_size(routine->steps[at].state));
    for (; at < index; at++) {
        bind_variables(machine, at);
        machine_step(machine, at);
    }
    machine->address = routine->code[index].address;
    return true;
}
