/* Creates and joins the states of the symbolic machine. */
#include <string.h>

#include "tool/types/machine.h"

void state_forget_all(struct state *state)
{
    for (int i = 0; i < REGISTER_COUNT; i++)
        if (state->registers[i].kind != VALUE_STACK || (i != REGISTER_STACK && i != REGISTER_FRAME))
            state->registers[i] = UNKNOWN_VALUE;
    state->slot_count = 0;
    state->has_tested_block = false;
}

void state_at_entry(struct state *state, const struct calling_convention *convention)
{
    memset(state, 0, sizeof *state);
    state->registers[REGISTER_STACK] = (struct value){.kind = VALUE_STACK, .offset = -WORD};
    state_forget_all(state);
    for (int i = 0; i < convention->argument_count; i++)
        state->registers[convention->arguments[i]] =
            (struct value){.stride = 1, .arguments = (uint8_t)(1U << i), .is_exact = true};
}

const struct slot *state_slot_at(const struct state *state, int64_t offset)
{
    for (uint32_t i = 0; i < state->slot_count; i++)
        if (state->slots[i].offset == offset)
            return &state->slots[i];
    return NULL;
}

bool state_join(struct state *state, const struct state *other)
{
    bool has_changed = false;
    for (int i = 0; i < REGISTER_COUNT; i++) {
        /* All real paths agree on the stack pointer. A path that differs came through a call that never returns. */
        if (i == REGISTER_STACK || value_equals(state->registers[i], other->registers[i]))
            continue;
        struct value both = value_join(state->registers[i], other->registers[i]);
        has_changed |= !value_equals(both, state->registers[i]);
        state->registers[i] = both;
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < state->slot_count; i++) {
        struct slot slot = state->slots[i];
        const struct slot *match = state_slot_at(other, slot.offset);
        if (!match || match->size != slot.size)
            continue;
        slot.value = value_join(slot.value, match->value);
        has_changed |= !value_equals(slot.value, state->slots[i].value);
        state->slots[kept++] = slot;
    }
    has_changed |= kept != state->slot_count;
    state->slot_count = kept;
    return has_changed;
}

bool state_holds_block(const struct state *state)
{
    for (int i = 0; i < REGISTER_COUNT; i++)
        if (state->registers[i].kind == VALUE_BLOCK)
            return true;
    for (uint32_t i = 0; i < state->slot_count; i++)
        if (state->slots[i].value.kind == VALUE_BLOCK)
            return true;
    return false;
}
