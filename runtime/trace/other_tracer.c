#include "runtime/trace/other_tracer.h"

#include "os/critical.h"
#include "os/loader.h"

struct other_tracer other_tracer;

/* libc's hooks do nothing. They also hide those of any library that comes later, such as a plugin. */
static call_hook *find_hook(const char *name)
{
    void *hook = os_next_symbol(name);
    return hook && !os_is_libc_address((uintptr_t)hook) ? (call_hook *)hook : NULL;
}

void other_tracer_find(void)
{
    if (LIKELY(other_tracer.is_known))
        return;
    os_critical_enter();
    other_tracer.enter = find_hook("__cyg_profile_func_enter");
    other_tracer.exit = find_hook("__cyg_profile_func_exit");
    other_tracer.is_absent = !other_tracer.enter && !other_tracer.exit;
    other_tracer.is_known = true;
    os_critical_leave();
}
