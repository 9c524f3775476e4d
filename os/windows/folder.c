/* The part of os/file.h that deals with names in folders. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "os/compiler.h"
#include "os/file.h"
#include "os/memory.h"
#include "os/windows/win32.h"

enum { NAME_SIZE = 3 * MAX_PATH };

static bool succeeds(NTSTATUS status)
{
    SetLastError(RtlNtStatusToDosError(status));
    return NT_SUCCESS(status) || win32_fail();
}

static HANDLE root_of(int folder)
{
    return folder == OS_WORKING_FOLDER ? NULL : win32_handle(folder);
}

/* Only ntdll takes a name that is relative to a handle. It spells the prefix of a whole path in its own way. */
static wchar_t *native_path_new(int folder, const char *name)
{
    wchar_t *path = win32_path_new(folder, name);
    if (path && folder == OS_WORKING_FOLDER)
        path[1] = path[2] = '?';
    return path;
}

/* Others may do anything to our files, as on Linux. */
static int open_with(int folder, const char *name, ACCESS_MASK access, ULONG creation, ULONG options)
{
    wchar_t *path = native_path_new(folder, name);
    if (!path)
        return -1;
    UNICODE_STRING string;
    RtlInitUnicodeString(&string, path);
    OBJECT_ATTRIBUTES object = {.Length = sizeof object,
                                .RootDirectory = root_of(folder),
                                .ObjectName = &string,
                                .Attributes = OBJ_CASE_INSENSITIVE};
    HANDLE file;
    NTSTATUS status = NtCreateFile(&file, access | FILE_READ_ATTRIBUTES | SYNCHRONIZE, &object, &(IO_STATUS_BLOCK){0},
                                   NULL, FILE_ATTRIBUTE_NORMAL, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                                   creation, options | FILE_SYNCHRONOUS_IO_NONALERT, NULL, 0);
    win32_path_free(path);
    /* What has been removed may keep its name while another program has it open. That is no lack of permission. */
    const NTSTATUS delete_pending = (NTSTATUS)0xc0000056, name_is_taken = (NTSTATUS)0xc0000035;
    if (status == delete_pending && creation == FILE_CREATE)
        status = name_is_taken;
    return succeeds(status) ? (int)(intptr_t)file : -1;
}

static ULONG link_option(unsigned flags)
{
    return flags & OS_OPEN_THROUGH_LINK ? 0 : FILE_OPEN_REPARSE_POINT;
}

static enum os_file_kind kind_of(int fd, BY_HANDLE_FILE_INFORMATION *file)
{
    FILE_ATTRIBUTE_TAG_INFO tag;
    if (GetFileType(win32_handle(fd)) != FILE_TYPE_DISK || !GetFileInformationByHandle(win32_handle(fd), file))
        return OS_FILE_STREAM;
    /* Files in cloud folders are reparse points too, but no links. */
    if ((file->dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) &&
        GetFileInformationByHandleEx(win32_handle(fd), FileAttributeTagInfo, &tag, sizeof tag) &&
        IsReparseTagNameSurrogate(tag.ReparseTag))
        return OS_FILE_OTHER;
    return file->dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? OS_FILE_FOLDER : OS_FILE_REGULAR;
}

int os_open(int folder, const char *name, unsigned flags)
{
    int fd = open_with(folder, name, GENERIC_READ | (flags & OS_OPEN_TO_WRITE ? GENERIC_WRITE : 0),
                       flags & OS_OPEN_NEW ? FILE_CREATE : FILE_OPEN,
                       link_option(flags) | (flags & OS_OPEN_FOLDER ? FILE_DIRECTORY_FILE : FILE_NON_DIRECTORY_FILE));
    BY_HANDLE_FILE_INFORMATION file;
    if (fd < 0 || !(flags & OS_OPEN_FOLDER) || kind_of(fd, &file) == OS_FILE_FOLDER)
        return fd;
    os_close(fd);
    errno = ENOTDIR;
    return -1;
}

struct os_file_status os_file_status(int folder, const char *name, unsigned flags)
{
    struct os_file_status status = {.kind = OS_FILE_MISSING};
    int fd = open_with(folder, name, 0, FILE_OPEN, link_option(flags));
    if (fd < 0)
        return status;
    BY_HANDLE_FILE_INFORMATION file = {0};
    status.kind = kind_of(fd, &file);
    status.size = (uint64_t)file.nFileSizeHigh << 32 | file.nFileSizeLow;
    status.modified_ns = status.changed_ns = win32_time_ns(file.ftLastWriteTime);
    os_file_identify(fd, &status.id);
    os_close(fd);
    return status;
}

bool os_each_entry(int folder, bool (*visit)(int folder, const char *name))
{
    _Alignas(FILE_ID_BOTH_DIR_INFO) char entries[1024];
    for (FILE_INFO_BY_HANDLE_CLASS request = FileIdBothDirectoryRestartInfo;
         GetFileInformationByHandleEx(win32_handle(folder), request, entries, sizeof entries);
         request = FileIdBothDirectoryInfo) {
        for (size_t at = 0, step = 1; step > 0; at += step) {
            const FILE_ID_BOTH_DIR_INFO *entry = (const void *)(entries + at);
            char name[NAME_SIZE];
            win32_to_utf8(entry->FileName, (int)(entry->FileNameLength / sizeof(wchar_t)), name, sizeof name);
            if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && !visit(folder, name))
                return false;
            step = entry->NextEntryOffset;
        }
    }
    return GetLastError() == ERROR_NO_MORE_FILES || win32_fail();
}

bool os_make_folder(int folder, const char *name)
{
    int fd = open_with(folder, name, FILE_LIST_DIRECTORY, FILE_CREATE, FILE_DIRECTORY_FILE);
    if (fd >= 0)
        os_close(fd);
    return fd >= 0;
}

/* Removing and moving are both changes to an open file. */
static bool change(int folder, const char *name, ULONG options, FILE_INFORMATION_CLASS kind, void *request, size_t size)
{
    int fd = open_with(folder, name, DELETE, FILE_OPEN, options | FILE_OPEN_REPARSE_POINT);
    bool is_done =
        fd >= 0 && succeeds(NtSetInformationFile(win32_handle(fd), &(IO_STATUS_BLOCK){0}, request, (ULONG)size, kind));
    if (fd >= 0)
        os_close(fd);
    return is_done;
}

/* The first way frees the name at once, even if Explorer or a virus scanner has it open. FAT has only the second. */
static bool remove_name(int folder, const char *name, ULONG options)
{
    const FILE_INFORMATION_CLASS disposition_with_flags = (FILE_INFORMATION_CLASS)64;
    ULONG delete_as_posix_does = 3;
    return change(folder, name, options, disposition_with_flags, &delete_as_posix_does, sizeof(ULONG)) ||
           change(folder, name, options, FileDispositionInformation, &(BOOLEAN){TRUE}, sizeof(BOOLEAN));
}

bool os_remove_folder(int folder, const char *name)
{
    return remove_name(folder, name, FILE_DIRECTORY_FILE);
}

bool os_remove_file(int folder, const char *name)
{
    return remove_name(folder, name, FILE_NON_DIRECTORY_FILE);
}

static bool move_file(int from_folder, const char *from, int to_folder, const char *to)
{
    wchar_t *path = native_path_new(to_folder, to);
    size_t path_size = path ? wcslen(path) * sizeof *path : 0, size = sizeof(FILE_RENAME_INFO) + path_size;
    FILE_RENAME_INFO *request = path ? os_map(size) : NULL;
    if (request) {
        *request = (FILE_RENAME_INFO){
            .ReplaceIfExists = TRUE, .RootDirectory = root_of(to_folder), .FileNameLength = (DWORD)path_size};
        memcpy((char *)request + offsetof(FILE_RENAME_INFO, FileName), path, path_size);
    }
    bool is_moved = request && change(from_folder, from, 0, FileRenameInformation, request, size);
    os_unmap(request, size);
    win32_path_free(path);
    return is_moved;
}

static OS_THREAD_LOCAL int destination_tls;
#define destination OS_THIS_THREAD(destination_tls)

static bool move_entry(int folder, const char *name)
{
    return move_file(folder, name, destination, name);
}

static bool move_entries(int folder, const char *from, const char *to)
{
    int source = os_open(folder, from, OS_OPEN_FOLDER);
    destination = source < 0 ? -1 : os_open(folder, to, OS_OPEN_FOLDER);
    bool are_moved = destination >= 0 && os_each_entry(source, move_entry);
    if (source >= 0)
        os_close(source);
    if (destination >= 0)
        os_close(destination);
    return are_moved;
}

/* An open file can be moved, but the folder that holds it cannot. */
bool os_rename(int folder, const char *from, const char *to)
{
    if (os_file_status(folder, from, 0).kind != OS_FILE_FOLDER)
        return move_file(folder, from, folder, to);
    if (!os_make_folder(folder, to))
        return false;
    bool is_moved = move_entries(folder, from, to);
    int cause = errno;
    if (!is_moved)
        move_entries(folder, to, from);
    os_remove_folder(folder, is_moved ? from : to);
    errno = cause;
    return is_moved;
}

/* A folder cannot be locked, so the lock is an event that is named after it. That goes when its process does. */
static OS_THREAD_LOCAL HANDLE folder_lock_tls;
#define folder_lock OS_THIS_THREAD(folder_lock_tls)

bool os_lock_folder(int folder)
{
    struct os_file_id id;
    char name[64];
    if (!os_file_identify(folder, &id))
        return false;
    snprintf(name, sizeof name, "spall-alloc-%llx-%llx", (unsigned long long)id.device, (unsigned long long)id.inode);
    folder_lock = CreateEventA(NULL, FALSE, FALSE, name);
    if (!folder_lock)
        return win32_fail();
    if (GetLastError() != ERROR_ALREADY_EXISTS)
        return true;
    os_unlock_folder(folder);
    errno = EAGAIN;
    return false;
}

void os_unlock_folder(int folder)
{
    (void)folder;
    if (folder_lock)
        CloseHandle(folder_lock);
    folder_lock = NULL;
}
