/* The part of os/file.h that deals with names in folders. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "os/file.h"
#include "os/linux/file_times.h"

_Static_assert(OS_WORKING_FOLDER == AT_FDCWD, "it is passed on as it is");

int os_open(int folder, const char *name, unsigned flags)
{
    int mode = (flags & OS_OPEN_TO_WRITE ? O_RDWR : O_RDONLY) | (flags & OS_OPEN_NEW ? O_CREAT | O_EXCL : 0) |
               (flags & OS_OPEN_FOLDER ? O_DIRECTORY : 0) | (flags & OS_OPEN_THROUGH_LINK ? 0 : O_NOFOLLOW);
    return openat(folder, name, mode | O_NONBLOCK | O_CLOEXEC, S_IRUSR | S_IWUSR);
}

static enum os_file_kind kind_of(mode_t mode)
{
    if (S_ISREG(mode) || S_ISDIR(mode))
        return S_ISREG(mode) ? OS_FILE_REGULAR : OS_FILE_FOLDER;
    return S_ISCHR(mode) || S_ISFIFO(mode) ? OS_FILE_STREAM : S_ISBLK(mode) ? OS_FILE_DISK : OS_FILE_OTHER;
}

struct os_file_status os_file_status(int folder, const char *name, unsigned flags)
{
    struct stat status;
    if (fstatat(folder, name, &status, flags & OS_OPEN_THROUGH_LINK ? 0 : AT_SYMLINK_NOFOLLOW) != 0)
        return (struct os_file_status){.kind = OS_FILE_MISSING};
    return (struct os_file_status){kind_of(status.st_mode),
                                   {status.st_dev, status.st_ino},
                                   (uint64_t)status.st_size,
                                   file_modified_ns(&status),
                                   file_changed_ns(&status)};
}

bool os_make_folder(int folder, const char *name)
{
    return mkdirat(folder, name, S_IRWXU) == 0;
}

bool os_remove_folder(int folder, const char *name)
{
    return unlinkat(folder, name, AT_REMOVEDIR) == 0;
}

bool os_remove_file(int folder, const char *name)
{
    return unlinkat(folder, name, 0) == 0;
}

bool os_rename(int folder, const char *from, const char *to)
{
    return renameat(folder, from, folder, to) == 0;
}

bool os_lock_folder(int folder)
{
    return flock(folder, LOCK_EX | LOCK_NB) == 0;
}

/* Closing would not be enough, if another thread has forked meanwhile. */
void os_unlock_folder(int folder)
{
    flock(folder, LOCK_UN);
}

bool os_each_entry(int folder, bool (*visit)(int folder, const char *name))
{
    /* Not readdir, which allocates. */
    _Alignas(struct dirent64) char entries[1024];
    ssize_t size;
    lseek(folder, 0, SEEK_SET);
    while ((size = getdents64(folder, entries, sizeof entries)) > 0) {
        for (ssize_t at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            at += entry->d_reclen;
            if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 && !visit(folder, entry->d_name))
                return false;
        }
    }
    return size == 0;
}
