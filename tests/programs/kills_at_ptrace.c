/* Preloaded into the command. Kills the calling process just before its Nth ptrace request, counting from the first that
 * changes a thread's registers. */
#include <dlfcn.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

long syscall(long number, ...)
{
    static long count;
    long values[6];
    va_list rest;
    va_start(rest, number);
    for (int i = 0; i < 6; i++)
        values[i] = va_arg(rest, long);
    va_end(rest);
    if (number == SYS_ptrace && (count || values[0] == PTRACE_SETREGSET) && ++count == strtol(getenv("KILL_AT"), NULL, 10))
        raise(SIGKILL);
    long (*next)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    return next(number, values[0], values[1], values[2], values[3], values[4], values[5]);
}
