/* Decodes x86-64 instructions, as far as moving them needs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum instruction_kind {
    INSTRUCTION_PLAIN,
    INSTRUCTION_ADDRESS,    /* lea */
    INSTRUCTION_ARITHMETIC, /* add or sub, of two registers */
    INSTRUCTION_NOP,
    INSTRUCTION_CONDITIONAL,
    /* Control does not pass to the next instruction. */
    INSTRUCTION_JUMP,
    INSTRUCTION_INDIRECT_JUMP,
    INSTRUCTION_RETURN,
    INSTRUCTION_TRAP,
    /* These, and a trap, must stay where they are. */
    INSTRUCTION_CALL,
    INSTRUCTION_INDIRECT_CALL,
    INSTRUCTION_SYSTEM_CALL,
    INSTRUCTION_BREAKPOINT,
    INSTRUCTION_END_BRANCH,
    INSTRUCTION_ODD_BRANCH, /* loop, jrcxz or xbegin */
};

/* The positions count from the instruction's first byte, and 0 means that there is no such field. */
struct instruction_form {
    uint8_t length; /* 0 if the bytes are no instruction */
    uint8_t kind;
    uint8_t relative_at, relative_size; /* a branch's distance, or a displacement from the instruction pointer */
    uint8_t constants_at[2];            /* other fields of at least 32 bits, which may be addresses */
    bool may_fault;
};

/* Returns why instructions cannot be decoded, or NULL. Call it first. */
const char *patch_decoder_open(void);

/* 15 bytes must be readable. */
struct instruction_form patch_decode(const uint8_t *bytes);
