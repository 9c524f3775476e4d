/* Decodes machine code into the few operations that move pointers and compute sizes. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* General registers have their DWARF numbers. Each vector register takes two consecutive numbers, one per word. */
enum {
    REGISTER_RESULT = 0,
    REGISTER_PRODUCT_HIGH = 1,
    REGISTER_FRAME = 6,
    REGISTER_STACK = 7,
    GENERAL_REGISTERS = 16,
    REGISTER_COUNT = GENERAL_REGISTERS + 2 * 16,
    NO_REGISTER = 255,
    ARGUMENT_COUNT = 6,
    WORD = 8,
    MAX_INSTRUCTION_BYTES = 15,
};

struct calling_convention {
    int argument_count; /* of those in registers; at most ARGUMENT_COUNT */
    uint8_t arguments[ARGUMENT_COUNT];
    uint64_t callee_saved; /* a bit for each register */
};

enum operation {
    OP_OTHER, /* leaves unknown values in `clobbered`, and in `to` if that is memory */
    OP_MOVE,
    OP_CONDITIONAL_MOVE,
    OP_MOVE_HIGH, /* into a vector register's second word */
    OP_ADDRESS,
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY, /* to = from * factor, or to * from if the factor is 0 */
    OP_AND,
    OP_PUSH,
    OP_POP,
    OP_TEST_ZERO, /* compares `to` with zero */
    OP_CALL,
    OP_JUMP,
    OP_BRANCH,
    OP_BRANCH_IF_ZERO,
    OP_BRANCH_UNLESS_ZERO,
    OP_RETURN,
    OP_TRAP,
};

struct operand {
    enum { OPERAND_NONE, OPERAND_REGISTER, OPERAND_CONSTANT, OPERAND_MEMORY } kind;
    uint8_t size;
    uint8_t base, index, scale; /* a register operand is its `base` */
    int64_t constant;           /* also the displacement, which is absolute where there is no base */
};

struct instruction {
    uint64_t address;
    uint64_t clobbered; /* a bit for each register */
    int64_t factor;
    struct operand to, from; /* a call's or jump's target is `to` */
    enum operation operation;
    uint8_t length;
    bool sets_flags;
};

/* Appends to an array of struct instruction. False if some of the code cannot be decoded. */
bool decode_instructions(unsigned elf_machine, const uint8_t *code, size_t size, uint64_t address, GArray *out);

/* Why the disassembler failed to load. NULL if it loaded, or has not been needed yet. */
const char *decoder_error(void);
