/* Finds the file that a recorded process ran, and its separate debug file. A file of another build is never returned.
 */
#pragma once

#include "tool/symbols/binary.h"

struct found_file {
    int fd;
    char *path;           /* a new string */
    uint64_t modified_ns; /* 0 unless the file is where it ran: a copy's time says nothing of the build's */
};

/* See binary_open. The result may be a separate debug file, if there is nothing else. */
bool file_search_binary(const struct binary_identity *places, size_t count, struct found_file *found,
                        const char **error);

/* What the user can do about a binary that was not found. */
const char *file_search_advice(const struct binary_identity *identity);

/* What a binary says about its debug file. */
struct debug_link {
    const char *build_id; /* may be empty */
    const char *name;     /* from .gnu_debuglink or .gnu_debugaltlink, or NULL */
    uint32_t checksum;
    const char *binary_paths[2]; /* where the binary was found, and where it ran */
};

/* Returns a descriptor and sets `path` to a new string, or returns -1. Then `mismatch` is a new string if a file had
 * the linked name but was of another build. */
int file_search_debug_file(const struct debug_link *link, char **path, char **mismatch);
