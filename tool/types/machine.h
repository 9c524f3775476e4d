/* Runs instructions on what is known of the registers and the stack frame. */
#pragma once

#include "tool/types/routine.h"
#include "tool/types/value.h"

enum { MAX_SLOTS = 32 };

struct slot {
    int64_t offset; /* from the CFA */
    uint8_t size;
    struct value value;
};

struct state {
    struct value registers[REGISTER_COUNT];
    struct slot slots[MAX_SLOTS]; /* oldest first */
    uint32_t slot_count;
    bool has_tested_block; /* the flags say whether the block is NULL */
};

struct machine {
    struct routine *routine;
    struct state state;
    uint64_t address; /* of the instruction */
    /* Told of each store of the block. May be NULL. */
    void (*stored)(struct machine *machine, struct value address, struct value block);
};

/* Nothing is known but the stack pointer, and that the arguments are the arguments. */
void state_at_entry(struct state *state);
void state_forget_all(struct state *state);
/* Returns whether `state` changed. */
bool state_join(struct state *state, const struct state *other);
bool state_holds_block(const struct state *state);

void machine_step(struct machine *machine, uint32_t index);
/* What a call does, also for a jump that is a tail call. */
void machine_call(struct machine *machine, const struct instruction *instruction);
void machine_store(struct machine *machine, struct value address, struct value value, uint8_t size);
/* Gives a register the type of the variable that is in it. */
void machine_bind(struct machine *machine, const struct binding *binding);
/* A binding's address if it is in memory, and otherwise its value. */
struct value machine_locate(const struct machine *machine, const struct binding *binding);

/* A pointer variable or member. */
struct place {
    struct member member;
    const struct binding *binding; /* if it is, or is in, a local variable */
    bool is_member;
};

/* False if the pointer at `address` has no type, or several. Other units are searched only if `is_thorough`. */
bool machine_place_at(const struct machine *machine, struct value address, bool searches_all_units,
                      struct place *place);
bool place_in_variable(const struct binding *binding, uint64_t offset, uint64_t stride, struct place *place);
