/* Builds a process of capture.h from its image file. */
#pragma once

#include "analysis/capture.h"

/* `seal` is the file's entry in the names file, or NULL. Times are left on CLOCK_MONOTONIC. */
struct process *process_read(struct capture *capture, const char *file_name, int fd, GVariant *seal);
void process_free(struct process *process);

/* Floating. */
GVariant *process_make_seal(const struct process *process);

/* The module that held `address` at a time of CLOCK_MONOTONIC, or NULL. */
const struct recorded_module *process_find_module(const struct process *process, uint64_t address, uint64_t time_ns);
/* The first time after that at which a module was dropped, or UINT64_MAX. */
uint64_t process_next_unload(const struct process *process, uint64_t time_ns);

/* How it ended, in words that follow its name. */
char *process_describe_ending(const struct process *process);
