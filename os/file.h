/* File operations that differ between systems, or that could signal the program.
 * Any thread, inside a critical section; no allocation. Failures leave their cause in errno. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/uio.h>

/* Tells whether a descriptor still means the file that it once did. */
struct os_file_id {
    uint64_t device, inode;
};
bool os_file_identify(int fd, struct os_file_id *id);
bool os_file_is(int fd, const struct os_file_id *id);
bool os_path_is(const char *path, const struct os_file_id *id);

/* Where the file behind a view of one page is now, or was when it was deleted. */
bool os_mapped_file_path(const void *view, char *path, size_t capacity);

static inline uint64_t file_modified_ns(const struct stat *status)
{
    return (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;
}

/* Every write, copy and rename updates this time, and a program cannot set it. */
static inline uint64_t file_changed_ns(const struct stat *status)
{
    return (uint64_t)status->st_ctim.tv_sec * 1000000000 + (uint64_t)status->st_ctim.tv_nsec;
}

/* Moves a descriptor far from the numbers that programs expect to get, and returns the new one. */
int os_move_descriptor_away(int fd);
/* Whether `fd` came from there, and still means the same file. Keeps errno, and needs no critical section. */
bool os_is_own_descriptor(int fd);

/* These write everything or fail, and leave no SIGXFSZ or SIGPIPE behind. os_write_at uses up `parts`. */
bool os_write_at(int fd, struct iovec *parts, int count, uint64_t offset);
bool os_write(int fd, const void *data, size_t size);

/* Reads until `size` or the end of the file, and returns how much that was. */
size_t os_read_at(int fd, void *data, size_t size, uint64_t offset);
/* Reads the start of a small file as a string. False if nothing is read, as when the thread or process that a /proc
 * file describes ends after the open. */
bool os_read_text(const char *path, char *text, size_t capacity);

/* Calls `visit` with each name in a folder but . and .., until it returns false. True if it never did. */
bool os_each_entry(int folder, bool (*visit)(int folder, const char *name));

/* A file lock lasts until every descriptor and mapping made from `fd` is gone, so it ends with the process. All kinds
 * are shared but FILE_LOCK_RESERVED: os_file_lock fails with EAGAIN while another holds it. */
enum os_file_lock { FILE_LOCK_IN_USE, FILE_LOCK_BEING_READ, FILE_LOCK_RESERVED, FILE_LOCK_ATTACHED };
bool os_file_lock(int fd, enum os_file_lock kind);
void os_file_unlock(int fd, enum os_file_lock kind);
/* Whether any open file other than `fd` holds the lock. */
bool os_file_is_locked(int fd, enum os_file_lock kind);

/* False where even a load from a mapped page may need the network. */
bool os_is_local(int fd);
/* False where a store to a mapped page may need the network or new disk space, and so may raise SIGBUS. */
bool os_mapping_is_safe(int fd);

/* A descriptor for a file that lives in memory only. */
int os_scratch_file(void);

/* Unlike strerror, never allocates. */
const char *os_error_text(int error_number);
