/* The code that --trace has added to the process, which the loader does not know, and its unwind tables.
 * Any thread; no allocation; no lock; signal-safe. The caller serialises changes. */
#pragma once

#include "os/loader.h"

/* Lives for ever. */
struct added_code {
    struct os_object trampolines;
    const uint8_t *island_index; /* the table for the jumps that were put into the module's padding */
    uintptr_t module_start, module_end;
    _Atomic bool is_mapped;
    struct added_code *next;
};
extern struct added_code *_Atomic added_codes OS_HIDDEN;

void added_code_list(struct added_code *code);

/* If `address` is in added code, describes the memory that has its table. */
bool added_code_find(uintptr_t address, struct os_object *object);
