/* The times in a struct stat, in nanoseconds. Any thread; no allocation; signal-safe. */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

static inline uint64_t file_modified_ns(const struct stat *status)
{
    return (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;
}

/* Every write, copy and rename updates this time, and a program cannot set it. */
static inline uint64_t file_changed_ns(const struct stat *status)
{
    return (uint64_t)status->st_ctim.tv_sec * 1000000000 + (uint64_t)status->st_ctim.tv_nsec;
}
