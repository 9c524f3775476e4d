/* Notices a library between its relocation and its constructors, which is when --trace has to patch it. The _init that
 * the C start-up files give every library calls __gmon_start__ if anything defines it. That needs no interposed dlopen,
 * and no breakpoint in the loader. */
#include "runtime/hooks/library_init.h"

#include "runtime/hooks/dlclose.h"
#include "runtime/lifecycle/lifecycle.h"
#include "runtime/lifecycle/recording.h"
#include "runtime/patch/patches.h"

OS_EXPORT void hook_library_init(void) __asm__("__gmon_start__");

void library_init_start_tracing(void)
{
    if (patches_follow_loads || !settings_variable(TRACE_VARIABLE) || lifecycle_initialise(0) != PHASE_RECORDING ||
        recording.opener == OPENED_BY_ATTACH)
        return;
    library_init_read_unpatched_code();
    patches_start(recording.settings.traced);
}

void hook_library_init(void)
{
    if (!patches_follow_loads) {
        library_init_start_tracing();
    } else if (lifecycle_initialise(0) == PHASE_RECORDING) {
        dlclose_notice_unloads();
        patches_add_module((uintptr_t)__builtin_return_address(0));
    }
}
