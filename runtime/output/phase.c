#include "runtime/output/phase.h"

#include "os/lock.h"

void phase_next_epoch(void)
{
    /* Outside the fork page, so that a child never repeats an epoch that its thread has seen. */
    static _Atomic uint32_t last;
    uint32_t next;
    do
        next = ++last;
    while (next == 0 || next == EPOCH_NEVER);
    os_fork_page.epoch = next;
    os_fork_page.is_dormant = false;
}

void phase_go_dormant(uint64_t epoch)
{
    os_fork_page.is_dormant = true;
    if (os_fork_page.epoch != epoch)
        os_fork_page.is_dormant = false;
}

bool phase_change(enum phase from, enum phase to)
{
    uint32_t expected = from;
    if (!atomic_compare_exchange_strong(&os_fork_page.phase, &expected, to))
        return false;
    phase_next_epoch();
    if (from == PHASE_EXPORTING)
        os_wake_all(&os_fork_page.phase);
    return true;
}

enum phase phase_after_export(void)
{
    os_wait_while(&os_fork_page.phase, PHASE_EXPORTING);
    return phase_now();
}
