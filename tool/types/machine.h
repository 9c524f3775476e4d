/* Executes instructions symbolically, tracking what is known about the registers and the stack frame. */
#pragma once

#include "tool/types/routine.h"
#include "tool/types/value.h"

enum { MAX_SLOTS = 32 };

struct slot {
    int64_t offset; /* from the canonical frame address (CFA) */
    uint8_t size;
    struct value value;
};

struct state {
    struct value registers[REGISTER_COUNT];
    uint32_t slot_count;
    bool has_tested_block;        /* the flags say whether the block is NULL */
    struct slot slots[MAX_SLOTS]; /* oldest first */
};

/* The size without the unused slots. A copy of this size is enough for a state that is only read and joined into. */
static inline size_t state_size(const struct state *state)
{
    return offsetof(struct state, slots) + state->slot_count * sizeof *state->slots;
}

struct machine {
    struct routine *routine;
    struct state state;
    uint64_t address; /* of the instruction */
    /* Called whenever a pointer to the block is stored. May be NULL. */
    void (*stored)(struct machine *machine, struct value address, struct value block);
};

/* The state on entry to a function: only the stack pointer and the symbolic arguments are known. */
void state_at_entry(struct state *state, const struct calling_convention *convention);
void state_forget_all(struct state *state);
/* Keeps in `state` only what also holds in `other`. Returns whether `state` changed. */
bool state_join(struct state *state, const struct state *other);
bool state_holds_block(const struct state *state);
/* NULL if nothing is known about that part of the stack. */
const struct slot *state_slot_at(const struct state *state, int64_t offset);

void machine_step(struct machine *machine, uint32_t index);
/* Applies the effects of a call or tail call on the registers and the stack frame. */
void machine_call(struct machine *machine, const struct instruction *instruction);
/* The function type of an indirect call or jump, and the name of its pointer. Each is NULL if it is unknown. */
struct member machine_callee_type(struct machine *machine, const struct instruction *call);
void machine_store(struct machine *machine, struct value address, struct value value, uint8_t size);
/* Gives a register the type of the variable that is in it. */
void machine_bind(struct machine *machine, const struct binding *binding);
/* A binding's address if it is in memory, and otherwise its value. */
static inline struct value machine_locate(const struct machine *machine, const struct binding *binding)
{
    if (binding->base == NO_REGISTER)
        return (struct value){.kind = VALUE_STACK, .offset = binding->offset};
    return value_add(machine->state.registers[binding->base], value_constant(binding->offset));
}

/* A pointer variable or member. */
struct place {
    struct member member;
    const struct binding *binding; /* if it is, or is in, a local variable */
    bool is_member;
};

/* Finds the pointer variable or member at `address`. False if its type is unknown or ambiguous. */
bool machine_place_at(const struct machine *machine, struct value address, bool searches_all_units,
                      struct place *place);
bool place_in_variable(const struct binding *binding, uint64_t offset, uint64_t stride, struct place *place);
