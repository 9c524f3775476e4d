/* The memory of another process. All of this needs the permission to trace it, but not that it is stopped. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct process_mapping {
    uint64_t start, end;
    uint64_t offset, device, inode; /* of its file, or 0 */
    bool is_readable, is_writable, is_executable, is_shared;
    char *path; /* as the process sees it; or a name such as "[heap]", or "" */
};

/* An array of struct process_mapping, in order of address. It is empty if the process has ended. */
GArray *process_mappings(pid_t pid);
const struct process_mapping *process_mapping_at(const GArray *mappings, uint64_t address);

/* Returns a descriptor, which the caller closes, or -1. After an exec, reads and writes through it fail. */
int process_memory_open(pid_t pid);
/* Reads up to the first page that cannot be read, and returns how much that was. */
size_t process_memory_read(int memory, uint64_t address, void *data, size_t size);
bool process_memory_write(int memory, uint64_t address, const void *data, size_t size);
/* The text at `address`, which the caller frees. It is empty if nothing can be read. */
char *process_memory_text(int memory, uint64_t address);

/* Likewise, the path that was given to exec. */
char *process_started_as(pid_t pid);
