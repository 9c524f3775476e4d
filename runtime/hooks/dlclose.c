#include "runtime/hooks/dlclose.h"

#include "backtrace/modules.h"
#include "backtrace/rule_cache.h"
#include "os/critical.h"
#include "runtime/hooks/call_sites.h"
#include "runtime/lifecycle/lifecycle.h"
#include "runtime/output/notes.h"
#include "runtime/patch/patches.h"
#include "runtime/trace/filters.h"
#include "runtime/trace/guard.h"

void dlclose_notice_unloads(void)
{
    if (modules_drop_unloaded())
        dlclose_forget_unloaded();
}

void dlclose_forget_unloaded(void)
{
    patches_forget_unloaded();
    rule_cache_clear();
    call_sites_forget();
    if (lifecycle_initialise(0) == PHASE_RECORDING)
        notes_sync_modules();
    struct thread *thread = filters.are_on ? guard_enter(CPU_CALLER_FRAME()) : NULL;
    if (thread) {
        filters_forget_unloaded();
        guard_leave(thread);
    }
}

void dlclose_check_bindings(void)
{
    os_critical_enter();
    if (phase_now() == PHASE_RECORDING &&
        (os_any_object_binds_to_libc("malloc") || os_any_object_binds_to_libc("mmap") ||
         os_any_object_binds_to_libc("mmap64") || os_any_object_binds_to_libc("__cyg_profile_func_enter")))
        image_note_condition(CONDITION_MALLOC_BYPASSED);
    os_critical_leave();
}
