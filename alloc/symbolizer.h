/* Asks `spall-alloc symbolize` about addresses, so that libdw need not enter the program. tool/cli/helpers/symbolize.c
 * describes the protocol. Any thread, inside a critical section; memory from mmap only. */
#pragma once

#include "backtrace/modules.h"
#include "os/memory.h"

struct symbolizer {
    int request;
    bool has_failed;
    const char *cursor, *end; /* in the answer */
};

struct symbolizer symbolizer_start(void);
void symbolizer_send_field(struct symbolizer *symbolizer, const char *text);
void symbolizer_send_address(struct symbolizer *symbolizer, const struct module *module, uintptr_t address);

/* Runs the command, with `operand` if that is not NULL, and keeps its answer in the arena. False if anything failed. */
bool symbolizer_run(struct symbolizer *symbolizer, const char *operand, struct os_arena *arena);
/* "" past the end of the answer, or if there is none. */
const char *symbolizer_next_field(struct symbolizer *symbolizer);
