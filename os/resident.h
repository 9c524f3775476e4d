/* Reads this process's resident set size. One thread at a time, inside a critical section; no allocation. */
#pragma once

#include "os/file.h"

/* Kept open: opening it for each reading would take the descriptor that another thread expects to get. */
struct os_resident_source {
    int fd;
    struct os_file_id id;
};

void os_resident_open(struct os_resident_source *source);
void os_resident_close(struct os_resident_source *source);

/* `process_id` is of the process that opened it. Leaves the results alone if there is no answer. */
void os_resident_read(struct os_resident_source *source, uint32_t process_id, uint64_t *bytes,
                      uint64_t *anonymous_bytes);

/* Reads the descriptor of any process's source. 0 if that process has ended, or its first thread has. */
uint64_t os_resident_bytes(int fd);
