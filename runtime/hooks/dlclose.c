#include "runtime/hooks/dlclose.h"

#include "backtrace/modules.h"
#include "backtrace/rule_cache.h"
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
    if (OS_HAS_COMMAND)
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
