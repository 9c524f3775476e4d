/* Preloaded into the command. Kills the calling process just before its Nth ptrace request, counting from the first
 * that changes a thread's registers. */
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

typedef long system_call(long number, long a, long b, long c, long d, long e, long f);
system_call count_call __asm__("syscall");

long count_call(long number, long a, long b, long c, long d, long e, long f)
{
    static long count;
    const char *last = getenv("KILL_AT");
    if (last && number == SYS_ptrace && (count || a == PTRACE_SETREGSET) && ++count == strtol(last, NULL, 10))
        raise(SIGKILL);
    return ((system_call *)dlsym(RTLD_NEXT, "syscall"))(number, a, b, c, d, e, f);
}
