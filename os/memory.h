/* Memory straight from the kernel. Any thread; never the program's heap; signal-safe; errno is kept. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Zeroed memory, or NULL. */
void *os_map(size_t size);
/* For tables that most programs never need: maps `*slot` if it is NULL, and returns it. Threads may race. */
void *os_map_once(void *_Atomic *slot, size_t size);
void os_unmap(void *memory, size_t size);
/* Like realloc, for memory from os_map or for NULL. */
void *os_remap(void *memory, size_t old_size, size_t new_size);

/* A writable view (a shared mapping) of a file, or NULL. Stores reach the file even if the process is killed. */
void *os_map_file(int fd, uint64_t offset, size_t size);
/* A read-only view, which replaces whole pages of ours at `address`. Windows cannot do that. */
bool os_view_file_at(void *address, int fd, size_t size);
/* Lets go of a view's file, though a thread may still write there. The view becomes private zeroed memory; or on
 * Windows, which cannot do that atomically, stays as it is. */
void os_detach_view(void *view, size_t size);

/* The unit in which memory is mapped and unmapped. */
size_t os_page_size(void);

/* The next four are only on Linux.
 * Call when the program has called mlockall. What we map from then on does not use up its RLIMIT_MEMLOCK. */
void os_keep_memory_unlocked(void);

/* The system calls themselves, which set errno. */
void *os_raw_mmap(void *address, size_t size, int access, int flags, int fd, int64_t offset);
int os_raw_munmap(void *address, size_t size);
void *os_raw_mremap(void *old, size_t old_size, size_t size, int flags, void *wanted);

/* Whether the 8 bytes at `address` can be read, or written. One system call each. */
bool os_is_readable(uintptr_t address);
bool os_is_writable(uintptr_t address);

/* Memory that is handed out in small pieces and never given back. The caller serialises. */
struct os_arena {
    char *next, *end;
    size_t size;
};
void *os_arena_take(struct os_arena *arena, size_t size);
