#include "runtime/output/phase.h"

#include "os/assert.h"
#include "os/critical.h"
#include "os/lock.h"

/* Every transition that there is. Besides these, a fork takes the child from any phase to PHASE_UNINITIALISED. */
static const struct {
    enum phase from, to;
} transitions[] = {
    {PHASE_UNINITIALISED, PHASE_INITIALISING}, /* the first event, our constructor, or the child's fork handler */
    {PHASE_INITIALISING, PHASE_IDLE},          /* no recording was asked for, or it could not be opened */
    {PHASE_INITIALISING, PHASE_RECORDING},     /* the environment asked for one, or the parent had one */
    {PHASE_INITIALISING, PHASE_EXPORTING},     /* another thread exits before the first has finished */
    {PHASE_IDLE, PHASE_RECORDING},             /* spall_auto_init */
    {PHASE_IDLE, PHASE_EXPORTING},             /* exit, after a recording that stopped early */
    {PHASE_RECORDING, PHASE_IDLE},             /* spall_auto_quit, the size limit, or a failed write */
    {PHASE_RECORDING, PHASE_EXPORTING},        /* exit, in the process that is to write the timeline */
    {PHASE_EXPORTING, PHASE_IDLE},             /* the timeline is written */
};

static bool is_transition(enum phase from, enum phase to)
{
    for (size_t i = 0; i < COUNT_OF(transitions); i++)
        if (transitions[i].from == from && transitions[i].to == to)
            return true;
    return false;
}

void phase_next_epoch(void)
{
    /* Outside the fork page, so that a child never repeats an epoch that its thread has seen. */
    static _Atomic uint32_t last;
    uint32_t next;
    do
        next = ++last & ~EPOCH_DORMANT;
    while (next == 0 || (next | EPOCH_DORMANT) == EPOCH_NEVER);
    os_fork_page.epoch = next;
}

void phase_go_dormant(uint64_t epoch)
{
    uint32_t own_part = (uint32_t)epoch;
    atomic_compare_exchange_strong(&os_fork_page.epoch, &own_part, own_part | EPOCH_DORMANT);
}

bool phase_change(enum phase from, enum phase to)
{
    uint32_t expected = from;
    if (!atomic_compare_exchange_strong(&os_fork_page.phase, &expected, to))
        return false;
    OS_ASSERT(is_transition(from, to));
    /* A signal handler that ran now could wait for a phase that only this thread can end. */
    OS_ASSERT(os_in_critical_section());
    phase_next_epoch();
    if (from == PHASE_EXPORTING)
        os_wake_all(&os_fork_page.phase);
    return true;
}

enum phase phase_after_export(void)
{
    OS_ASSERT(!os_in_critical_section());
    os_wait_while(&os_fork_page.phase, PHASE_EXPORTING);
    return phase_now();
}
