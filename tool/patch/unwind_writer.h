/* Writes the unwind tables of the added code. A moved instruction gets the rules of its old place, for every register.
 */
#pragma once

#include "tool/patch/assembler.h"

struct unwind_writer {
    struct assembler *out;
    GByteArray *instructions; /* of all the entries */
    GArray *trampolines, *islands;

    /* Of the entry that is being written. */
    GArray *list;
    const struct eh_function *source;
    struct eh_reader unread;
    uintptr_t source_location;
    uint32_t location;
};

void unwind_writer_init(struct unwind_writer *writer, struct assembler *out);
void unwind_writer_clear(struct unwind_writer *writer);

/* Begins an entry at the end of the added code, for instructions from `part`, or if that is NULL for code that
 * has just been called. */
void unwind_writer_begin(struct unwind_writer *writer, const struct part *part);
/* The code that comes next has the rules of `source`, an address as the part's rules count them. It may only grow. */
void unwind_writer_follow(struct unwind_writer *writer, uintptr_t source);
/* The code that comes next has this many bytes on the stack, below the return address. */
void unwind_writer_set_depth(struct unwind_writer *writer, uint32_t depth);
void unwind_writer_end(struct unwind_writer *writer);

/* A whole entry, with the rules of `source`. */
void unwind_writer_add_island(struct unwind_writer *writer, const struct part *part, uintptr_t source, uint32_t island);

/* Appends the tables to the added code, and notes where they are. */
void unwind_writer_finish(struct unwind_writer *writer, struct plan_header *header);
