#include "runtime/lifecycle/fork_handlers.h"

#include <pthread.h>

#include "os/clock.h"
#include "os/critical.h"
#include "runtime/lifecycle/lifecycle.h"
#include "runtime/output/capture.h"
#include "runtime/output/ring.h"

static _Atomic uint32_t handled_generation = 1;

bool fork_handlers_have_run(void)
{
    return handled_generation == os_generation();
}

static void after_fork_in_child(void)
{
    os_wipe_fork_page();
    handled_generation = os_generation();
    /* Do not wait for the first event: the child may drop its privileges before then, and be unable to create its
     * file. */
    lifecycle_initialise(0);
}

static void before_fork(void)
{
    os_critical_enter();
    os_fork_page.forks_under_way++;
    ring_before_fork();
    os_critical_leave();
    if (phase_now() == PHASE_RECORDING && !(capture.manifest->flags & MANIFEST_FIRST_ONLY))
        capture.manifest->last_fork_ns = os_monotonic_ns();
}

static void after_fork_in_parent(void)
{
    os_fork_page.forks_under_way--;
}

void fork_handlers_register(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}
