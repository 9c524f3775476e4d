/* A file's code, decoded: its instructions, the functions that they make up, and how each address can be reached. */
#pragma once

#include "backtrace/linux/eh_frame.h"
#include "tool/patch/code_file.h"
#include "tool/patch/decoder.h"

enum mark {
    MARK_START = 1,       /* of an instruction */
    MARK_BRANCHED = 2,    /* a direct jump leads here */
    MARK_PINNED = 4,      /* control may arrive here in a way that cannot be redirected */
    MARK_CALLED = 8,      /* a direct call leads here */
    MARK_REFERENCED = 16, /* code or data holds this address */
    MARK_IN_TRY = 32,     /* an exception from here has a landing pad */
    MARK_PADDING = 64,    /* this byte is never run */
    /* Set while patches are planned. */
    MARK_MOVED = 128,  /* the instruction has a copy in a trampoline */
    MARK_LENT = 256,   /* likewise, in a trampoline of the nearby function whose island is here */
    MARK_SPARE = 512,  /* this byte is part of such an instruction, and so no longer runs */
    MARK_TAKEN = 1024, /* a patch needs this byte */
};

struct instruction {
    uint32_t address;
    uint32_t target; /* what its relative field leads to, or 0 */
    struct instruction_form form;
};

enum refusal {
    REFUSAL_NONE,
    REFUSAL_NO_RULES,
    REFUSAL_UNDECODED,
    REFUSAL_SHARED_CODE,
    REFUSAL_COMPUTED_JUMP,
    REFUSAL_RUNS_ON,
    REFUSAL_ODD_EXIT,
    REFUSAL_NOT_CALLED,
    REFUSAL_SHORT_ENTRY,
    REFUSAL_SHORT_EXIT,
    REFUSAL_SHORT_LOOP,
    REFUSAL_INSTRUMENTED,
};

/* The code that one entry of the unwind table covers, or else one symbol. A function is one part, or several if the
 * compiler has moved its cold code away. */
struct part {
    uint32_t start, end;
    struct instruction *first, *after;
    struct eh_function rules;         /* zero if there are none */
    const struct code_symbol *symbol; /* or NULL */
    bool can_be_entered;              /* at its start, the stack is as a call leaves it */
    bool is_cold;                     /* by its symbol */
    bool has_labels;                  /* an indirect jump may lead into it */
    bool has_table;                   /* it refers to a jump table */
    enum refusal refusal;
    bool is_selected, is_named; /* see selection.h */
    bool is_tail_callee;        /* of a selected function */

    /* Set by functions_join. */
    struct part *owner; /* the part with the function's entry, or NULL if that is unknown */
    struct part *next;  /* in the list that starts at the owner */
    struct part *group;
    const struct part *head; /* for gcc's f.part.0, the function f that it was split from */
};

struct code_map {
    const struct code_file *file;
    uint16_t *marks; /* for each byte of the file */
    struct part *parts;
    size_t part_count;                                   /* they are in order, and do not overlap */
    struct instruction *instructions, *instructions_end; /* in order, with the padding between parts */
};

/* Finds only the parts, which is quick. */
void code_map_read(struct code_map *map, const struct code_file *file);
/* patch_decoder_open must have succeeded. */
void code_map_decode(struct code_map *map);
void code_map_clear(struct code_map *map);

/* Whether most of the code is in no part, having neither a symbol nor an unwind table. */
bool code_map_is_mostly_unknown(const struct code_map *map);

/* NULL if no part holds the address. */
struct part *code_map_part_at(const struct code_map *map, uint64_t address);

/* Whether the return address is at the top of the stack there. */
bool code_map_is_frameless(const struct code_map *map, const struct part *part, uint32_t address);

#define EACH_PART(part, map) for (struct part *part = (map)->parts; part < (map)->parts + (map)->part_count; part++)
#define EACH_INSTRUCTION(at, part) for (const struct instruction *at = (part)->first; at < (part)->after; at++)

static inline uint32_t instruction_end(const struct instruction *at)
{
    return at->address + at->form.length;
}

static inline bool instruction_is_branch(const struct instruction *at)
{
    return at->form.kind == INSTRUCTION_JUMP || at->form.kind == INSTRUCTION_CONDITIONAL;
}

static inline bool instruction_is_call(const struct instruction *at)
{
    return at->form.kind == INSTRUCTION_CALL || at->form.kind == INSTRUCTION_INDIRECT_CALL;
}

static inline bool instruction_falls_through(const struct instruction *at)
{
    return at->form.kind < INSTRUCTION_JUMP || at->form.kind > INSTRUCTION_TRAP;
}

static inline bool instruction_is_filler(const struct instruction *at)
{
    return at->form.kind == INSTRUCTION_NOP || at->form.kind == INSTRUCTION_BREAKPOINT;
}
