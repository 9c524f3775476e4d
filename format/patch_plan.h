/* The plan for --trace in one module, which `spall-alloc plan` writes and the library applies. Both are of one build,
 * so only the report reaches a capture. An offset counts from the module's first page, or in the added code from its
 * own start. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PLAN_MAGIC 0x31504c53U

/* These follow the header, in this order: the functions by address, their writes, the unsafe ranges, the report, the
 * fixups and the added code. */
struct plan_header {
    uint32_t magic;
    uint32_t function_count, write_count, unsafe_count, report_size, fixup_count, code_size;
    /* The added code starts with a word for the stub's address. It ends with two tables in the form of .eh_frame_hdr:
     * one for the trampolines, and one for the islands. */
    uint32_t unwind_index, island_index;
};

struct planned_range {
    uint32_t start, end;
};

struct planned_function {
    struct planned_range hot, cold;
    struct planned_range head; /* see HOOK_IS_SPLIT */
    uint32_t checksum;         /* of the hot part, as it is in the file */
    uint32_t first_write, write_count;
    uint8_t is_selected;  /* else only its exits are patched, since a selected function ends by jumping to it */
    uint8_t is_separable; /* its writes may be undone one at a time, while it runs */
    /* For the library. */
    uint8_t is_usable;
    _Atomic uint8_t is_patched;
};

enum { JUMP_SIZE = 5, SHORT_JUMP_SIZE = 2 };

static inline bool planned_range_holds(struct planned_range range, uint64_t offset)
{
    return offset >= range.start && offset < range.end;
}

/* A jump to a trampoline. Where only a short jump fits, that leads to an island: a full jump in unused bytes nearby. */
struct planned_write {
    uint32_t offset;
    uint8_t size, is_island;
    uint8_t old_bytes[JUMP_SIZE], new_bytes[JUMP_SIZE];
};

/* The plan is made as if the added code began at the module's own start. A fixup is the offset of a 32-bit field in
 * that code which leads to the module, and so depends on the real distance. So does the operand of each full jump. */
typedef uint32_t planned_fixup;

/* A trampoline moves the stack pointer down by HOOK_STACK_SKIP, past the red zone, and calls the stub. The instruction
 * after that call does nothing, and holds the hook's operands. */
enum { HOOK_STACK_SKIP = 136, HOOK_CALL_SIZE = 6 };

struct __attribute__((packed)) hook_operands {
    uint8_t opcode[3];
    uint8_t flags;
    int32_t function; /* from the end of this instruction */
};

enum hook_flag {
    HOOK_IS_ENTRY = 1,
    HOOK_HAS_TARGET = 2,         /* a tail call, with its target in rax */
    HOOK_MAY_STAY = 4,           /* that target may also be in the function itself */
    HOOK_IS_UNSELECTED = 8,      /* see planned_function */
    HOOK_IGNORES_OWN_CALLS = 16, /* in libc, which the library itself calls */
    HOOK_IS_SPLIT = 32,          /* gcc split it from another function, whose calls go on in it and count once */
};

/* The report is the payload of BLOCK_PATCHES: lines of text, each of which starts with one of these letters. */
enum report_line {
    REPORT_PATTERNS = 'P',      /* all that --trace was given */
    REPORT_MODULE = 'M',        /* its path */
    REPORT_COUNTS = 'C',        /* the functions that were selected, patched, and traced by compiled-in hooks instead */
    REPORT_MATCHED = 'F',       /* a pattern that names some function */
    REPORT_REFUSED = 'R',       /* a function, a tab and the reason */
    REPORT_NAMED_REFUSED = 'N', /* the same, for one that a pattern other than a lone star names */
    REPORT_INLINED = 'I',       /* a function that has inlined copies */
    REPORT_ERROR = 'E',         /* why nothing was patched */
    REPORT_CHANGED = 'D',       /* how many planned functions differ in memory, and so were left alone */
};
enum { MAX_REPORT_SIZE = 256 << 10 };

static inline struct planned_function *plan_functions(struct plan_header *plan)
{
    return (struct planned_function *)(plan + 1);
}

static inline struct planned_write *plan_writes(struct plan_header *plan)
{
    return (struct planned_write *)(plan_functions(plan) + plan->function_count);
}

/* Where no thread may be when the writes are made or undone. */
static inline struct planned_range *plan_unsafe_ranges(struct plan_header *plan)
{
    return (struct planned_range *)(plan_writes(plan) + plan->write_count);
}

/* Padded with zeros to a multiple of four bytes. */
static inline char *plan_report(struct plan_header *plan)
{
    return (char *)(plan_unsafe_ranges(plan) + plan->unsafe_count);
}

static inline planned_fixup *plan_fixups(struct plan_header *plan)
{
    return (planned_fixup *)(void *)(plan_report(plan) + plan->report_size);
}

static inline uint8_t *plan_code(struct plan_header *plan)
{
    return (uint8_t *)(plan_fixups(plan) + plan->fixup_count);
}
