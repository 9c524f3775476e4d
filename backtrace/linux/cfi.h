/* Runs a function's call frame instructions (DWARF 5, section 6.4) up to one address. Only the three columns that a
 * backtrace needs are followed. Any thread; no allocation; no lock; signal-safe. */
#pragma once

#include "backtrace/linux/eh_frame.h"

enum cfi_base {
    CFI_UNCHANGED, /* the register still has the caller's value */
    CFI_UNDEFINED, /* the caller has no such value */
    CFI_UNKNOWN,   /* it depends on something that a backtrace does not track */
    CFI_CONSTANT,
    CFI_SP,
    CFI_FP,
    CFI_CFA,
};

/* base + offset, or the word that is stored at that address. */
struct cfi_value {
    int32_t offset;
    uint8_t base;
    bool is_loaded;
};

/* The caller's stack pointer, program counter and frame pointer. */
struct cfi_row {
    struct cfi_value cfa, pc, fp;
};

/* False if the instructions are damaged, or of an unknown kind. */
bool cfi_row_at(const struct eh_function *function, uintptr_t address, struct cfi_row *row);

/* Reads past one instruction, and advances `location` as that says. False as above. */
bool cfi_skip_instruction(const struct eh_function *function, struct eh_reader *code, uintptr_t *location);
