#include "tool/report/diagnostics/spared.h"

#include "tool/capture/stable_time.h"

unsigned spared_by_running(const struct process *process, struct window window)
{
    /* A call that began in the window may not have ended yet. */
    return window.to_ns < capture_stable_ns(process->capture) ? HEAP_FIGURES : 0;
}

unsigned spared_by_other_malloc(const struct process *process, struct window window)
{
    (void)window;
    return process->file.header.conditions & CONDITION_MALLOC_BYPASSED ? 0 : FIGURE_CALLS;
}

unsigned spared_by_counted_losses(const struct process *process, struct window window)
{
    static const unsigned spared_by[LOSS_KINDS] = {
        [LOSS_CALLS_TOO_DEEP] = HEAP_FIGURES, [LOSS_UNTRACKED_SAMPLES] = FIGURE_ALLOCATED | FIGURE_NAMES | FIGURE_CALLS,
        [LOSS_BEFORE_START] = FIGURE_CALLS,   [LOSS_TEXT_CUT] = FIGURE_ALLOCATED | FIGURE_LIVE | FIGURE_PEAK,
        [LOSS_FIBER_FRAMES] = HEAP_FIGURES,   [LOSS_MISSED_FREES] = FIGURE_ALLOCATED | FIGURE_NAMES | FIGURE_CALLS,
    };
    (void)window;
    unsigned spared = ALL_FIGURES;
    for (int loss = 0; loss < LOSS_KINDS; loss++)
        if (process->file.header.losses[loss] > 0)
            spared &= spared_by[loss];
    return spared;
}

unsigned spared_by_pauses(const struct process *process, struct window window)
{
    unsigned spared = ALL_FIGURES;
    struct control_note note = {process->start_ns, process->file.header.rate, false};
    for (guint i = 0; i <= process->control_notes->len; i++) {
        struct control_note next = i < process->control_notes->len
                                       ? g_array_index(process->control_notes, struct control_note, i)
                                       : (struct control_note){.time_ns = UINT64_MAX};
        /* A pause before the window hides blocks that count towards the peak. One after it cuts off open calls. */
        if (note.is_paused || rate_is_zero(note.rate))
            spared &= note.time_ns > window.to_ns     ? HEAP_FIGURES
                      : next.time_ns < window.from_ns ? ALL_FIGURES & ~FIGURE_PEAK
                                                      : 0;
        note = next;
    }
    return spared;
}
