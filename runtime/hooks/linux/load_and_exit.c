/* The library's constructor and its exit handler. */
#include <stdlib.h>

#include "os/critical.h"
#include "runtime/hooks/linux/bypass.h"
#include "runtime/hooks/linux/library_init.h"
#include "runtime/lifecycle/ending.h"
#include "runtime/lifecycle/fork_handlers.h"
#include "runtime/lifecycle/lifecycle.h"
#include "runtime/lifecycle/recording.h"
#include "runtime/output/capture.h"
#include "runtime/output/gauges.h"
#include "runtime/output/notes.h"
#include "runtime/trace/other_tracer.h"

static void at_exit(int status, void *unused)
{
    (void)unused;
    bypass_check_bindings();
    notes_write_idle_modules();
    /* The guard keeps the allocator's own calls from being traced. */
    allocator_gauges *ask = gauges_at_exit;
    bool can_ask = ask && lifecycle_initialise(0) == PHASE_RECORDING && image_is_own();
    struct thread *thread = can_ask ? guard_enter(CPU_CALLER_FRAME()) : NULL;
    if (thread) {
        gauges_read(ask);
        guard_leave(thread);
    }
    recording_end_at_exit(status);
}

/* These steps take locks of libc's, which the caller of the first malloc may hold. So they wait for the constructor. */
__attribute__((constructor)) static void on_load(void)
{
    lifecycle_initialise(0);
    other_tracer_find();
    os_critical_enter();
    /* Registered before main, so it runs after the program's handlers and after every library's destructors. */
    on_exit(at_exit, NULL);
    fork_handlers_register();
    if (recording.opener == OPENED_BY_ENVIRONMENT || recording.opener == OPENED_UNNAMED)
        capture_put_in_environment();
    os_critical_leave();
    library_init_start_tracing();
}
