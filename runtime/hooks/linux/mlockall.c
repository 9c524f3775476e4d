/* Interposes mlockall, after which every new mapping would count against the program's limit on locked memory. */
#include "os/memory.h"
#include "runtime/hooks/linux/next_calls.h"

OS_EXPORT int mlockall(int flags)
{
    if (flags & MCL_FUTURE)
        os_keep_memory_unlocked();
    return next_calls()->mlockall(flags);
}
