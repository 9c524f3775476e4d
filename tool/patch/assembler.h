/* Writes the x86-64 instructions of the added code. */
#pragma once

#include "tool/patch/code_map.h"

struct assembler {
    GByteArray *code;
    GArray *fixups;
};

void assembler_put(struct assembler *out, const void *bytes, size_t size);
void assembler_put_word(struct assembler *out, uint32_t word);
void assembler_set_word(struct assembler *out, uint32_t offset, uint32_t word);

/* A field that leads to `address` in the module, counted from the offset `origin` of the added code. */
void assembler_put_distance(struct assembler *out, uint32_t address, uint32_t origin);

/* Any instruction but a direct jump. */
void assembler_copy(struct assembler *out, const struct code_file *file, const struct instruction *at);

/* A jump of the kind of `branch`, or an unconditional one if that is NULL. Its 32-bit operand is to follow. */
void assembler_begin_jump(struct assembler *out, const struct code_file *file, const struct instruction *branch);

/* Skips what follows, up to assembler_end_skip, if the conditional `branch` would not be taken. */
uint32_t assembler_begin_skip(struct assembler *out, const struct code_file *file, const struct instruction *branch);
void assembler_end_skip(struct assembler *out, uint32_t skip);

void assembler_move_stack(struct assembler *out, int32_t distance);
void assembler_save_target_register(struct assembler *out);
void assembler_restore_target_register(struct assembler *out);

/* Loads where a jump leads. For a PLT stub, that is the function behind it. */
void assembler_load_target(struct assembler *out, const struct code_file *file, const struct instruction *jump);
/* False for an indirect jump whose operand depends on the stack pointer or a segment. */
bool assembler_can_load_target(const uint8_t *jump);

/* The three steps of a call's copy. The second needs the target register saved, just below the return address. */
void assembler_push_next_address(struct assembler *out);
void assembler_set_return_address(struct assembler *out, const struct instruction *call);
void assembler_jump_to_callee(struct assembler *out, const struct instruction *call);

/* See struct hook_operands. */
void assembler_call_hook(struct assembler *out, uint32_t function, unsigned flags);
