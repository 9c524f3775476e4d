/* Interposes mlockall, after which every new mapping would count against the program's limit on locked memory. */
#include <sys/mman.h>

#include "os/critical.h"
#include "os/loader.h"
#include "os/memory.h"

OS_EXPORT int mlockall(int flags)
{
    os_critical_enter();
    __typeof__(mlockall) *next = (__typeof__(mlockall) *)os_next_symbol("mlockall");
    os_critical_leave();
    if (flags & MCL_FUTURE)
        os_keep_memory_unlocked();
    return next(flags);
}
