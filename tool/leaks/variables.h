/* Names the global and thread-local variables of the modules in a process. */
#pragma once

#include "tool/leaks/process_copy.h"

struct loaded_module {
    const char *name; /* of its file; interned */
    uint64_t bias;
    uint64_t data_start, data_end;
    uint64_t storage_size; /* of its thread-local variables */
    bool is_program;

    /* Private. */
    char *path;
    struct Dwfl *session;
    GArray *globals, *thread_locals; /* ranges, whose values are the symbols' names; NULL until needed */
};

/* An array of struct loaded_module, with the program first. */
GArray *variables_find_modules(const struct process_copy *copy);

/* The variable at an address, or module+0xoffset. Names are interned. */
const char *variables_name_global(struct loaded_module *module, uint64_t address);
/* NULL if it has no name. */
const char *variables_name_thread_local(struct loaded_module *module, uint64_t offset);
