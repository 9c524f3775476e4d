/* The library's own errno. The C library keeps its errno in memory that it allocates, and it is the program's. */
#include <errno.h>

#include "os/compiler.h"
#include "os/file.h"
#include "os/interruptions.h"
#include "os/windows/win32.h"

static OS_THREAD_LOCAL struct {
    int number, saved_number;
    DWORD saved_last_error;
} errors_tls;
#define errors OS_THIS_THREAD(errors_tls)

/* These two take the place of the import, in mingw's printf too. */
int *own_errno(void) __asm__("_errno");
int *(*own_errno_import)(void)__asm__("__imp__errno") = own_errno;

int *own_errno(void)
{
    return &errors.number;
}

/* Nothing interrupts a thread here unless it waits in an alertable state. */
void os_interruptions_suspend(void)
{
    errors.saved_number = errors.number;
    errors.saved_last_error = GetLastError();
}

void os_interruptions_resume(void)
{
    errors.number = errors.saved_number;
    SetLastError(errors.saved_last_error);
}

static const struct {
    DWORD codes[3];
    int number;
    const char *text;
} causes[] = {
    {{ERROR_FILE_NOT_FOUND, ERROR_PATH_NOT_FOUND, ERROR_BAD_NETPATH}, ENOENT, "No such file or directory"},
    {{ERROR_FILE_EXISTS, ERROR_ALREADY_EXISTS}, EEXIST, "File exists"},
    {{ERROR_ACCESS_DENIED}, EACCES, "Permission denied"},
    {{ERROR_WRITE_PROTECT}, EROFS, "Read-only file system"},
    {{ERROR_DISK_FULL, ERROR_HANDLE_DISK_FULL}, ENOSPC, "No space left on device"},
    {{ERROR_NOT_ENOUGH_MEMORY, ERROR_OUTOFMEMORY, ERROR_COMMITMENT_LIMIT}, ENOMEM, "Cannot allocate memory"},
    {{ERROR_SHARING_VIOLATION, ERROR_USER_MAPPED_FILE}, EBUSY, "The file is in use"},
    {{ERROR_LOCK_VIOLATION}, EAGAIN, "The file is locked"},
    {{ERROR_DIRECTORY}, ENOTDIR, "Not a directory"},
    {{ERROR_FILENAME_EXCED_RANGE, ERROR_INSUFFICIENT_BUFFER}, ENAMETOOLONG, "File name too long"},
    {{ERROR_INVALID_NAME, ERROR_BAD_PATHNAME}, EINVAL, "Windows does not allow that name"},
    {{ERROR_FILE_INVALID}, ESTALE, "The file has been replaced"},
    {{ERROR_NO_UNICODE_TRANSLATION}, EILSEQ, "The name is not UTF-8"},
};

bool win32_fail(void)
{
    DWORD code = GetLastError();
    errno = EIO;
    for (size_t i = 0; code && i < COUNT_OF(causes); i++)
        if (causes[i].codes[0] == code || causes[i].codes[1] == code || causes[i].codes[2] == code)
            errno = causes[i].number;
    return false;
}

const char *os_error_text(int error_number)
{
    for (size_t i = 0; i < COUNT_OF(causes); i++)
        if (causes[i].number == error_number)
            return causes[i].text;
    return "Input/output error";
}
