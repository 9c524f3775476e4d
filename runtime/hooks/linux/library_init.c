/* Notices a library between its relocation and its constructors, which is when --trace has to patch it. The _init that
 * the C start-up files give every library calls __gmon_start__ if anything defines it. That needs no interposed dlopen,
 * and no breakpoint in the loader. */
#include "runtime/hooks/linux/library_init.h"

#include <unistd.h>

#include "runtime/hooks/dlclose.h"
#include "runtime/lifecycle/lifecycle.h"
#include "runtime/lifecycle/recording.h"
#include "runtime/patch/patches.h"

OS_EXPORT void hook_library_init(void) __asm__("__gmon_start__");

/* Without libc: our calls to it may not have been bound yet, and the program may have its own strncmp. */
OS_NO_TSAN static bool is_asked_for(void)
{
    for (char **entry = environ; entry && *entry; entry++) {
        const char *wanted = TRACE_VARIABLE "=", *found = *entry;
        while (*wanted && *wanted == *found)
            wanted++, found++;
        if (!*wanted)
            return true;
    }
    return false;
}

OS_NO_TSAN void library_init_start_tracing(void)
{
    if (patches_follow_loads || !is_asked_for() || lifecycle_initialise(0) != PHASE_RECORDING ||
        recording.opener == OPENED_BY_ATTACH || !recording.settings.traced[0])
        return;
    library_init_read_unpatched_code();
    patches_start(recording.settings.traced);
}

OS_NO_TSAN void hook_library_init(void)
{
    if (!patches_follow_loads) {
        library_init_start_tracing();
    } else if (lifecycle_initialise(0) == PHASE_RECORDING) {
        dlclose_notice_unloads();
        patches_add_module((uintptr_t)__builtin_return_address(0));
    }
}
