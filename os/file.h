/* Files. A descriptor is the system's own: on Windows, a handle.
 * Any thread, inside a critical section; no allocation. Failures leave their cause in errno. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "os/system.h"

/* Tells whether a descriptor still means the file that it once did. */
struct os_file_id {
    uint64_t device, inode;
};
bool os_file_identify(int fd, struct os_file_id *id);
bool os_file_is(int fd, const struct os_file_id *id);
bool os_path_is(const char *path, const struct os_file_id *id);

/* Where the file behind a view of one page is now, or was when it was deleted. */
bool os_mapped_file_path(const void *view, char *path, size_t capacity);

/* A name is relative to the descriptor of a folder, or to this. */
enum { OS_WORKING_FOLDER = -100 };

enum os_open_flag {
    OS_OPEN_TO_WRITE = 1,
    OS_OPEN_NEW = 2, /* fails with EEXIST if there is one */
    OS_OPEN_FOLDER = 4,
    OS_OPEN_THROUGH_LINK = 8,
};
/* -1 on failure. It does not wait for a pipe's other end, and no other program inherits the descriptor. */
int os_open(int folder, const char *name, unsigned flags);
void os_close(int fd);
int os_standard_error(void);

enum os_file_kind { OS_FILE_MISSING, OS_FILE_REGULAR, OS_FILE_FOLDER, OS_FILE_STREAM, OS_FILE_DISK, OS_FILE_OTHER };

struct os_file_status {
    enum os_file_kind kind; /* the rest is zero if the file is missing */
    struct os_file_id id;
    uint64_t size, modified_ns, changed_ns;
};
/* The only flag is OS_OPEN_THROUGH_LINK. */
struct os_file_status os_file_status(int folder, const char *name, unsigned flags);

bool os_make_folder(int folder, const char *name);
bool os_remove_folder(int folder, const char *name);
bool os_remove_file(int folder, const char *name);
/* A folder may have open files in it. */
bool os_rename(int folder, const char *from, const char *to);
bool os_empty_file(int fd);
/* Makes the next read start at the beginning. Returns the file's size, or -1. */
int64_t os_rewind(int fd);

/* A lock that processes take before they change what a folder holds. If another has it, fails with EAGAIN. A thread
 * holds one at a time. */
bool os_lock_folder(int folder);
void os_unlock_folder(int folder);

/* Moves a descriptor far from the numbers that programs expect to get, and returns the new one. */
int os_move_descriptor_away(int fd);
/* Whether `fd` came from there, and still means the same file. Keeps errno, and needs no critical section. */
bool os_is_own_descriptor(int fd);

struct os_bytes {
    const void *data;
    size_t size;
};

/* These write everything or fail, and leave no SIGXFSZ or SIGPIPE behind. os_write_at uses up `parts`. */
bool os_write_at(int fd, struct os_bytes *parts, int count, uint64_t offset);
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

/* A descriptor for a file that lives in memory only, for talking to the command. -1 if there is none. */
int os_scratch_file(void);

/* Unlike strerror, never allocates. */
const char *os_error_text(int error_number);
