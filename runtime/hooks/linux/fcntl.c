/* Interposes fcntl, so that a program that asks whether a number is free does not find a descriptor of ours there. bash
 * would take it for one of its own, undo a script's `exec 1023>file`, and send that output into the capture. */
#include <errno.h>
#include <stdarg.h>

#include "os/file.h"
#include "runtime/hooks/linux/next_calls.h"

/* Declared by symbol name, since the headers may redirect fcntl to fcntl64. On a 64-bit system the two are the same. */
OS_EXPORT int control_file(int fd, int command, ...) __asm__("fcntl");
OS_EXPORT int control_file_64(int fd, int command, ...) __asm__("fcntl64") __attribute__((alias("fcntl")));

int control_file(int fd, int command, ...)
{
    if (command == F_GETFD && os_is_own_descriptor(fd)) {
        errno = EBADF;
        return -1;
    }
    /* Like libc, take one more argument whatever the command. */
    va_list rest;
    va_start(rest, command);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    return next_calls()->fcntl(fd, command, argument);
}
