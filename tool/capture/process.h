/* Reads an image file into a struct process. */
#pragma once

#include "tool/capture/capture.h"

/* `seal` is the file's entry in the names file, or NULL. Times are left on CLOCK_MONOTONIC. */
struct process *process_read(struct capture *capture, const char *file_name, int fd, GVariant *seal);
void process_free(struct process *process);

/* Returns a floating reference. */
GVariant *process_make_seal(const struct process *process);

/* The module that held `address` at a time of CLOCK_MONOTONIC, or NULL. */
const struct recorded_module *process_find_module(const struct process *process, uint64_t address, uint64_t time_ns);
/* The first time after `time_ns` at which a module was unloaded, or UINT64_MAX. */
uint64_t process_next_unload(const struct process *process, uint64_t time_ns);

/* A new string to print after the process's name, such as "exited with status 0". */
char *process_describe_ending(const struct process *process);

/* `payload` has room for the chunk's length. */
static inline bool process_read_chunk(struct process *process, const struct block_entry *chunk, uint8_t *payload)
{
    return image_index_read_chunk(&process->file, process->capture->directory_fd, process->file_name, chunk, payload);
}

#define EACH_BLOCK(block, process)                                                                                     \
    for (struct block_entry *block = (struct block_entry *)(void *)(process)->file.blocks->data;                       \
         block && block < (struct block_entry *)(void *)(process)->file.blocks->data + (process)->file.blocks->len;    \
         block++)

static inline bool process_was_attached(const struct process *process)
{
    return process->file.header.flags & IMAGE_ATTACHED;
}
