#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* Higher numbers would make the kernel grow the descriptor table, and every fork would copy it. */
enum { HIGHEST_DESCRIPTOR = 1023, DESCRIPTOR_MARGIN = 16 };

void os_close(int fd)
{
    close(fd);
}

int os_standard_error(void)
{
    return STDERR_FILENO;
}

bool os_file_identify(int fd, struct os_file_id *id)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;
    *id = (struct os_file_id){status.st_dev, status.st_ino};
    return true;
}

bool os_mapped_file_path(const void *view, char *path, size_t capacity)
{
    char link[64];
    uintptr_t start = (uintptr_t)view;
    snprintf(link, sizeof link, "/proc/self/map_files/%lx-%lx", start, start + (uintptr_t)getpagesize());
    long length = syscall(SYS_readlinkat, AT_FDCWD, link, path, capacity - 1);
    path[length > 0 ? length : 0] = '\0';
    return length > 0;
}

/* The descriptors that were moved away, by their number modulo the margin. */
static struct own_descriptor {
    _Atomic int fd;
    struct os_file_id id;
} own_descriptors[DESCRIPTOR_MARGIN];

bool os_is_own_descriptor(int fd)
{
    const struct own_descriptor *own = &own_descriptors[(unsigned)fd % DESCRIPTOR_MARGIN];
    int saved_errno = errno;
    bool is_own = fd > STDERR_FILENO && own->fd == fd && os_file_is(fd, &own->id);
    errno = saved_errno;
    return is_own;
}

int os_move_descriptor_away(int fd)
{
    struct rlimit limit;
    int top = HIGHEST_DESCRIPTOR;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur <= (rlim_t)top)
        top = (int)limit.rlim_cur - 1;
    for (int lowest = top; lowest > fd && lowest > top - DESCRIPTOR_MARGIN; lowest--) {
        /* If that number is taken, the kernel would go higher. */
        int moved = syscall(SYS_fcntl, lowest, F_GETFD) < 0 ? (int)syscall(SYS_fcntl, fd, F_DUPFD_CLOEXEC, lowest) : -1;
        if (moved >= 0) {
            close(fd);
            struct own_descriptor *own = &own_descriptors[moved % DESCRIPTOR_MARGIN];
            if (os_file_identify(moved, &own->id))
                own->fd = moved;
            return moved;
        }
    }
    return fd;
}

/* The failed write raised a signal, which is pending because it is blocked. Consume it before the program sees it. */
static bool fail_without_signal(void)
{
    int cause = errno;
    if (cause == EFBIG || cause == EPIPE) {
        sigset_t raised;
        sigemptyset(&raised);
        sigaddset(&raised, cause == EFBIG ? SIGXFSZ : SIGPIPE);
        sigtimedwait(&raised, NULL, &(struct timespec){0});
    }
    errno = cause;
    return false;
}

_Static_assert(sizeof(struct os_bytes) == sizeof(struct iovec) &&
                   offsetof(struct os_bytes, size) == offsetof(struct iovec, iov_len),
               "the kernel takes them as they are");

bool os_write_at(int fd, struct os_bytes *parts, int count, uint64_t offset)
{
    while (count > 0) {
        ssize_t written = pwritev(fd, (const struct iovec *)parts, count, (off_t)offset);
        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            return fail_without_signal();
        offset += (uint64_t)written;
        for (; count > 0 && (size_t)written >= parts->size; parts++, count--)
            written -= (ssize_t)parts->size;
        if (count > 0)
            *parts = (struct os_bytes){(const char *)parts->data + written, parts->size - (size_t)written};
    }
    return true;
}

bool os_write(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)data + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return fail_without_signal();
    }
    return true;
}

size_t os_read_at(int fd, void *data, size_t size, uint64_t offset)
{
    size_t done = 0;
    while (done < size) {
        ssize_t got = pread(fd, (char *)data + done, size - done, (off_t)(offset + done));
        if (got > 0)
            done += (size_t)got;
        else if (got == 0 || errno != EINTR)
            break;
    }
    return done;
}

bool os_read_text(const char *path, char *text, size_t capacity)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    size_t length = os_read_at(fd, text, capacity - 1, 0);
    text[length] = '\0';
    close(fd);
    return length > 0;
}

bool os_empty_file(int fd)
{
    return ftruncate(fd, 0) == 0;
}

int64_t os_rewind(int fd)
{
    off_t size = lseek(fd, 0, SEEK_END);
    return lseek(fd, 0, SEEK_SET) == 0 ? size : -1;
}

/* Each kind locks a different byte of the file. */
static struct flock lock_of(enum os_file_lock kind, short type)
{
    return (struct flock){.l_type = type, .l_whence = SEEK_SET, .l_start = kind, .l_len = 1};
}

bool os_file_lock(int fd, enum os_file_lock kind)
{
    struct flock lock = lock_of(kind, kind == FILE_LOCK_RESERVED ? F_WRLCK : F_RDLCK);
    return syscall(SYS_fcntl, fd, F_OFD_SETLK, &lock) == 0;
}

void os_file_unlock(int fd, enum os_file_lock kind)
{
    struct flock lock = lock_of(kind, F_UNLCK);
    syscall(SYS_fcntl, fd, F_OFD_SETLK, &lock);
}

bool os_file_is_locked(int fd, enum os_file_lock kind)
{
    struct flock probe = lock_of(kind, F_WRLCK);
    return syscall(SYS_fcntl, fd, F_OFD_GETLK, &probe) == 0 && probe.l_type != F_UNLCK;
}

int os_scratch_file(void)
{
    return memfd_create("spall-alloc", MFD_CLOEXEC);
}

const char *os_error_text(int error_number)
{
    const char *text = strerrordesc_np(error_number);
    return text ? text : "unknown error";
}
