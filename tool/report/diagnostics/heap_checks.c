/* Checks for ways in and out of a process's heap that the library did not see. */
#include "tool/report/diagnostics/checks.h"

#include "tool/capture/formatting.h"
#include "tool/capture/process.h"

/* RSS is far above the known memory if it exceeds this multiple, plus allowances for static data and stacks. */
enum { RSS_FACTOR = 3, STATIC_ALLOWANCE = 64 << 20, STACK_ALLOWANCE = 256 << 10 };

static bool is_noted(const struct process *process, enum image_condition condition, enum image_condition unless)
{
    return (process->file.header.conditions & (condition | unless)) == condition;
}

static char *check_valgrind(const struct process *process)
{
    return is_noted(process, CONDITION_VALGRIND, CONDITION_MALLOC_REACHED)
               ? g_strdup("allocations could not be seen, because valgrind replaces malloc; give valgrind "
                          "--soname-synonyms=somalloc=nouserintercepts, or record without it")
               : NULL;
}

static char *check_own_new(const struct process *process)
{
    return is_noted(process, CONDITION_OWN_NEW, CONDITION_NEW_REACHED) && process->totals.custom_samples == 0
               ? g_strdup("it has its own operator new, which does not seem to call malloc, so what it allocates with "
                          "new could not be seen")
               : NULL;
}

static char *check_partial_new(const struct process *process)
{
    return is_noted(process, CONDITION_PARTIAL_NEW, 0) && process->totals.custom_samples == 0 &&
                   !is_noted(process, CONDITION_OWN_NEW, CONDITION_NEW_REACHED)
               ? g_strdup("it has its own operator new, which may not always call malloc; only its calls to malloc "
                          "are counted")
               : NULL;
}

static char *check_not_hooked(const struct process *process)
{
    if (is_noted(process, CONDITION_NOT_HOOKED, 0) && capture_is_from_windows(process->capture))
        return g_strdup("the import table of one of its modules could not be changed, so that module's allocations and "
                        "frees could not be seen");
    return is_noted(process, CONDITION_NOT_HOOKED, 0)
               ? g_strdup("its allocator's own functions, such as free_sized or mi_malloc, could not be hooked, so any "
                          "calls to them could not be seen")
               : NULL;
}

static char *check_started_late(const struct process *process)
{
    return is_noted(process, CONDITION_STARTED_LATE, 0)
               ? g_strdup("a DLL started before the library did, so what its DllMain and constructors allocated is not "
                          "recorded; link it with -lspall-alloc too")
               : NULL;
}

static char *check_dropped_heap(const struct process *process)
{
    return is_noted(process, CONDITION_HEAP_DROPPED, 0)
               ? g_strdup("the blocks that mi_heap_destroy freed are still counted as live")
               : NULL;
}

static char *check_hidden_allocator(const struct process *process)
{
    /* If it replaces malloc there is a warning already, and a program may report the blocks itself. */
    if (!process->hidden_allocator || is_noted(process, CONDITION_MALLOC_SHADOWED, CONDITION_MALLOC_REACHED) ||
        process->totals.custom_samples > 0)
        return NULL;
    return g_strdup_printf("it uses a %s that is linked in statically or was loaded late, whose allocations could not "
                           "be seen; only its mappings are recorded",
                           process->hidden_allocator);
}

/* A forked child starts with its parent's memory, and an attached process with its own. A ring may have dropped the
 * peak, and coarse sampling can miss it. */
static bool knows_peak(const struct process *process)
{
    const struct image_header *header = &process->file.header;
    return !(header->flags & (IMAGE_FORKED | IMAGE_ATTACHED)) && process->kept_from_ns == 0 &&
           header->thinning.call_weight == 0 && header->thinning.mean_bytes < STATIC_ALLOWANCE / 8.0 &&
           process->control_notes->len == 0 &&
           !is_noted(process, CONDITION_MALLOC_SHADOWED, CONDITION_MALLOC_REACHED) &&
           !(header->conditions & CONDITION_VALGRIND);
}

bool diagnostics_need_frees(const struct capture *capture)
{
    EACH_POINTER (struct process, process, capture->processes)
        if (process->top_anonymous_rss > STATIC_ALLOWANCE && knows_peak(process))
            return true;
    return false;
}

static char *check_unexplained_rss(const struct process *process)
{
    double rss = (double)process->top_anonymous_rss;
    double allowance = STATIC_ALLOWANCE + (double)STACK_ALLOWANCE * process->threads->len;
    if (!knows_peak(process) || rss <= RSS_FACTOR * process->most_known_bytes + allowance)
        return NULL;
    return g_strdup_printf("RSS reached %s without mapped files, but the heap and mappings explain only about %s; the "
                           "rest may be static data, stacks, or memory from sbrk or an allocator that was not seen",
                           format_bytes(rss).text, format_bytes(process->most_known_bytes).text);
}

static char *check_attached(const struct process *process)
{
    return process_was_attached(process)
               ? g_strdup("blocks from before the attach are not seen: they do not count as live, or towards "
                          "the peak")
               : NULL;
}

static char *check_linked_allocator(const struct process *process)
{
    return is_noted(process, CONDITION_LINKED_ALLOCATOR, 0) && !process->hidden_allocator
               ? g_strdup("its executable has an allocator such as jemalloc linked in; what it allocates from that is "
                          "not seen")
               : NULL;
}

const struct diagnostics_check diagnostics_heap_checks[] = {
    {DIAGNOSTICS_LOSS, .for_process = check_valgrind, .spares = FIGURE_CALLS},
    {DIAGNOSTICS_LOSS, .for_process = check_own_new, .spares = FIGURE_CALLS},
    {DIAGNOSTICS_LOSS, .for_process = check_not_hooked, .spares = FIGURE_CALLS},
    {DIAGNOSTICS_LOSS, .for_process = check_dropped_heap, .spares = ALL_FIGURES & ~(FIGURE_LIVE | FIGURE_PEAK)},
    {DIAGNOSTICS_LOSS, .for_process = check_hidden_allocator, .needs = DIAGNOSTICS_NEEDS_REPLAY,
     .spares = FIGURE_CALLS},
    {DIAGNOSTICS_HEAP_NOTE, .for_process = check_partial_new},
    {DIAGNOSTICS_HEAP_NOTE, .for_process = check_unexplained_rss, .needs = DIAGNOSTICS_NEEDS_REPLAY},
    {DIAGNOSTICS_HEAP_NOTE, .for_process = check_started_late},
    {DIAGNOSTICS_HEAP_NOTE, .for_process = check_attached},
    {DIAGNOSTICS_HEAP_NOTE, .for_process = check_linked_allocator},
    {0},
};
