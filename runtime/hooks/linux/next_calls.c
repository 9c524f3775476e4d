#include "runtime/hooks/linux/next_calls.h"

#include "os/critical.h"
#include "os/loader.h"

const struct next_calls *next_calls(void)
{
    static struct next_calls next;
    static _Atomic bool is_found;
    if (is_found)
        return &next;
    os_critical_enter();
#define FIND(name) *(void **)&next.name = os_next_symbol(#name);
    EACH_CALL(FIND)
    os_critical_leave();
    is_found = true;
    return &next;
}

/* Ahead of time where possible: dlsym is not safe in a signal handler or after vfork, and these calls are. */
__attribute__((constructor)) static void find_next_calls(void)
{
    next_calls();
}
