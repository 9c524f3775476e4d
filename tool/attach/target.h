/* The process that `attach` works on: where its libc, loader and allocator are, as its own memory tells. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "os/error.h"

struct code_range {
    uint64_t start, end;
};

static inline bool code_range_holds(struct code_range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

struct target {
    pid_t pid;
    int memory;
    struct code_range libc, loader;
    GArray *locking_code; /* of struct code_range: the loader, allocators and our library */
    bool has_own_malloc;  /* in the executable, where its code cannot be told from the rest */
    char *library_name;   /* the loader's name for our library, or NULL if that is not loaded */

    /* In libc. */
    struct code_range syscall_function;
    uint64_t dlopen, dlsym, dlerror, errno_location;
    uint64_t dlerror_offset; /* from a thread's errno to its pointer to dlerror's message */
};

/* Waits for a process that is still being loaded, until the deadline. Errors call the process "it". Call target_close
 * even after a failure. */
bool target_open(struct target *target, pid_t pid, uint64_t deadline_ns, struct error *error);
void target_close(struct target *target);

/* False once the process has ended or called exec. */
bool target_is_current(const struct target *target);
/* The first address in `code` at which these bytes are, or 0. */
uint64_t target_find_code(const struct target *target, struct code_range code, const void *bytes, size_t size);
