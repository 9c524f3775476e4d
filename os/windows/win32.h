/* What the files of this folder share. Any thread; no allocation. */
#pragma once

#define WIN32_LEAN_AND_MEAN
#include <stdbool.h>
#include <stdint.h>
#include <windows.h>
#include <winternl.h>

#include "os/system.h"

/* Only the low 32 bits of a handle count. */
static inline HANDLE win32_handle(int fd)
{
    return (HANDLE)(intptr_t)fd;
}

/* NtCurrentTeb, which gcc 12 takes for a null pointer. */
static inline const TEB *win32_thread_block(void)
{
    const TEB *block;
    __asm__("movq %%gs:0x30, %0" : "=r"(block));
    return block;
}

/* A function that only some systems have, or that no import library lists; or NULL. It takes the loader's lock. */
static inline void *win32_find_function(const wchar_t *library, const char *name)
{
    return (void *)GetProcAddress(GetModuleHandleW(library), name);
}

/* Since 1970. */
static inline uint64_t win32_time_ns(FILETIME time)
{
    const uint64_t from_1601_to_1970 = 116444736000000000;
    return (((uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime) - from_1601_to_1970) * 100;
}

/* Sets errno from GetLastError, and returns false. */
bool win32_fail(void);

/* `length` is in UTF-16 units, or -1 for a string. The result is cut to fit, and ends with a zero. */
void win32_to_utf8(const wchar_t *wide, int length, char *text, size_t capacity);
/* The same, with forward slashes and without the prefix of a long path. */
void win32_to_path(const wchar_t *wide, int length, char *path, size_t capacity);

/* A name in a folder of os/file.h, in UTF-16. In the working folder it becomes a whole path, in the form that has no
 * limit on its length. NULL on failure, with the cause in errno. It is mapped, since it is too large for a fiber's
 * stack. */
wchar_t *win32_path_new(int folder, const char *name);
void win32_path_free(wchar_t *path);

/* Changes an absolute path into the one that leads there in WSL, if there is one. */
void win32_path_in_wsl(char path[OS_PATH_SIZE]);

/* True once the process has begun to exit, when the other threads have been killed. */
bool win32_is_exiting(void);

/* For the result of OpenProcess or OpenThread, which it closes. */
bool win32_has_ended(HANDLE opened);

/* For DllMain: runs what os_watch_thread_end asked for. */
void win32_end_thread(void);
