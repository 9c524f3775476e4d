/* A change to the program's code that the library wants, and that `attach` makes from outside, with all threads
 * stopped. */
#pragma once

#include "format/patch_plan.h"

struct code_change {
    uint64_t address;
    uint64_t unloaded_at; /* the address of a word that is 0 for as long as the module stays loaded */
    uint8_t size, is_island;
    uint8_t from[JUMP_SIZE], to[JUMP_SIZE];
};

/* Where no thread may be while the changes are made. */
struct unsafe_range {
    uint64_t start, end;
};

/* Two lists in the process's memory, valid until the library's next request. */
struct code_changes {
    uint64_t address, count;
    uint64_t unsafe_address, unsafe_count;
    uint64_t is_removal;
};
