/* The part of os/file.h that deals with open files. */
#include "os/file.h"

#include <errno.h>

#include "os/compiler.h"
#include "os/memory.h"
#include "os/windows/win32.h"

void os_close(int fd)
{
    CloseHandle(win32_handle(fd));
}

int os_standard_error(void)
{
    HANDLE handle = GetStdHandle(STD_ERROR_HANDLE);
    return handle ? (int)(intptr_t)handle : -1;
}

/* A pipe or a console has no id, so its handle has to do. */
bool os_file_identify(int fd, struct os_file_id *id)
{
    BY_HANDLE_FILE_INFORMATION file;
    DWORD type = fd < 0 ? FILE_TYPE_UNKNOWN : GetFileType(win32_handle(fd));
    if (type == FILE_TYPE_DISK && GetFileInformationByHandle(win32_handle(fd), &file))
        *id = (struct os_file_id){file.dwVolumeSerialNumber, (uint64_t)file.nFileIndexHigh << 32 | file.nFileIndexLow};
    else
        *id = (struct os_file_id){(uint64_t)type << 32, (uint64_t)fd};
    return type != FILE_TYPE_UNKNOWN || win32_fail();
}

/* Only we can move a capture that is being written. */
bool os_mapped_file_path(const void *view, char *path, size_t capacity)
{
    (void)view, (void)capacity;
    path[0] = '\0';
    return false;
}

/* A program does not choose the numbers of its handles. */
int os_move_descriptor_away(int fd)
{
    return fd;
}

int os_scratch_file(void)
{
    errno = ENOSYS;
    return -1;
}

static OVERLAPPED position(uint64_t offset)
{
    return (OVERLAPPED){.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
}

/* `at` is NULL for the current position. */
static bool write_whole(int fd, struct os_bytes bytes, OVERLAPPED *at)
{
    DWORD written = 0;
    if (!WriteFile(win32_handle(fd), bytes.data, (DWORD)bytes.size, &written, at))
        return win32_fail();
    if (written < bytes.size)
        errno = ENOSPC;
    return written == bytes.size;
}

bool os_write_at(int fd, struct os_bytes *parts, int count, uint64_t offset)
{
    for (; count > 0; offset += parts->size, parts++, count--) {
        OVERLAPPED at = position(offset);
        if (parts->size > 0 && !write_whole(fd, *parts, &at))
            return false;
    }
    return true;
}

/* A console would take the bytes to be in its own code page. */
static bool write_to_console(int fd, const char *text, size_t size)
{
    wchar_t *wide = os_map(size * sizeof *wide);
    DWORD length = wide ? (DWORD)MultiByteToWideChar(CP_UTF8, 0, text, (int)size, wide, (int)size) : 0;
    bool is_written = (length && WriteConsoleW(win32_handle(fd), wide, length, &length, NULL)) || win32_fail();
    os_unmap(wide, size * sizeof *wide);
    return is_written;
}

bool os_write(int fd, const void *data, size_t size)
{
    DWORD mode;
    if (GetFileType(win32_handle(fd)) == FILE_TYPE_CHAR && GetConsoleMode(win32_handle(fd), &mode))
        return write_to_console(fd, data, size);
    return write_whole(fd, (struct os_bytes){data, size}, NULL);
}

size_t os_read_at(int fd, void *data, size_t size, uint64_t offset)
{
    OVERLAPPED at = position(offset);
    DWORD length = 0;
    return ReadFile(win32_handle(fd), data, (DWORD)size, &length, &at) ? length : 0;
}

bool os_empty_file(int fd)
{
    FILE_END_OF_FILE_INFO end = {0};
    return SetFileInformationByHandle(win32_handle(fd), FileEndOfFileInfo, &end, sizeof end) || win32_fail();
}

int64_t os_rewind(int fd)
{
    LARGE_INTEGER size, start = {0};
    return GetFileSizeEx(win32_handle(fd), &size) && SetFilePointerEx(win32_handle(fd), start, NULL, FILE_BEGIN)
               ? size.QuadPart
               : -1;
}

/* A lock here forbids writes, so each kind locks a byte that is far beyond the end of the file. */
static OVERLAPPED locked_byte(enum os_file_lock kind)
{
    return position((UINT64_C(1) << 48) + kind);
}

static bool try_exclusive_lock(int fd, enum os_file_lock kind)
{
    OVERLAPPED byte = locked_byte(kind);
    return LockFileEx(win32_handle(fd), LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &byte) ||
           win32_fail();
}

/* A shared lock waits only for the moment that os_file_is_locked takes. */
bool os_file_lock(int fd, enum os_file_lock kind)
{
    OVERLAPPED byte = locked_byte(kind);
    return kind == FILE_LOCK_RESERVED ? try_exclusive_lock(fd, kind)
                                      : LockFileEx(win32_handle(fd), 0, 0, 1, 0, &byte) || win32_fail();
}

void os_file_unlock(int fd, enum os_file_lock kind)
{
    OVERLAPPED byte = locked_byte(kind);
    UnlockFileEx(win32_handle(fd), 0, 1, 0, &byte);
}

bool os_file_is_locked(int fd, enum os_file_lock kind)
{
    if (!try_exclusive_lock(fd, kind))
        return errno == EAGAIN;
    os_file_unlock(fd, kind);
    return false;
}

bool os_is_local(int fd)
{
    const ULONG remote_device = 0x10;
    IO_STATUS_BLOCK status;
    FILE_FS_DEVICE_INFORMATION device;
    return NT_SUCCESS(NtQueryVolumeInformationFile(win32_handle(fd), &status, &device, sizeof device,
                                                   FileFsDeviceInformation)) &&
           !(device.Characteristics & remote_device);
}

bool os_mapping_is_safe(int fd)
{
    const DWORD may_need_space = FILE_ATTRIBUTE_COMPRESSED | 0x8000; /* and FILE_ATTRIBUTE_INTEGRITY_STREAM, on ReFS */
    BY_HANDLE_FILE_INFORMATION file;
    return os_is_local(fd) && GetFileInformationByHandle(win32_handle(fd), &file) &&
           !(file.dwFileAttributes & may_need_space);
}
