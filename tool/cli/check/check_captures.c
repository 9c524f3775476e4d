/* Finds the reasons why a figure within its limit would prove nothing. */
#include "os/file.h"
#include "tool/capture/process.h"
#include "tool/cli/check/check.h"

static void check_window(struct check *check, const struct capture *capture)
{
    struct window window = check->context->query.window;
    if (window.from_ns > capture_duration(capture))
        check_reject(check, "the window is outside the recording %s", capture->path);
    else if (window.from_ns == window.to_ns && (check->judged_figures & (FIGURE_ALLOCATED | FIGURE_LIVE)))
        check_reject(check, "the window has no length, so nothing is allocated in it");
}

/* A program that gave up early is within any limit. It is not rejected, since some programs exit so when they work. */
static void warn_of_status(struct check *check, const struct capture *capture)
{
    EACH_POINTER (struct process, process, capture->processes) {
        if (process->pid == capture->manifest.first_pid && process->ending == ENDING_EXIT &&
            process->ending_code != 0) {
            g_autofree char *ending = process_describe_ending(process);
            diagnostics_add_warning(&check->context->diagnostics,
                                    "%s (pid %u) %s, so it may not have done all its work", process->name, process->pid,
                                    ending);
        }
    }
}

static bool is_same_capture(const struct capture *a, const struct capture *b)
{
    struct os_file_id id = {0};
    os_file_identify(a->directory_fd, &id);
    return os_file_is(b->directory_fd, &id);
}

static bool has_pool_blocks(const struct heap_profile *profile)
{
    return profile->heaps[MEMORY_POOL].samples_seen > 0 || g_hash_table_size(profile->pools) > 0;
}

static void warn_of_lost_pool_blocks(struct check *check)
{
    EACH_POINTER (const struct heap, heap, check->profile->all_heaps)
        if (heap != &check->profile->heaps[MEMORY_HEAP] && heap->totals[METRIC_LOST].samples > 0)
            diagnostics_add_warning(&check->context->diagnostics,
                                    "blocks of the pool %s are lost, and the limits are for the heap; see report "
                                    "--metric lost",
                                    heap->pool ? heap->pool : "with no name");
}

void check_captures(struct check *check)
{
    struct query_context *context = check->context;
    struct capture **captures = (struct capture **)context->captures->pdata;
    EACH_POINTER (struct capture, capture, context->captures) {
        check_window(check, capture);
        warn_of_status(check, capture);
    }
    if (context->captures->len > 1 && is_same_capture(captures[0], captures[1]))
        diagnostics_add_warning(&context->diagnostics, "the baseline is the capture itself, so nothing can have grown");
    bool is_affected = context->diagnostics.affected & check->judged_figures;
    if (is_affected)
        check_reject_as_incomplete(check, "an incomplete capture cannot pass");
    if (!check->profile)
        return;
    if (is_affected && check->allows_incomplete && captures[0]->totals.samples == 0)
        check_reject(check, "the capture is incomplete and has no allocation at all, so there is nothing to judge");
    if (context->metric == METRIC_LOST || cli_flag(check->invocation, "max-lost"))
        warn_of_lost_pool_blocks(check);
    if (check->profile->heaps[MEMORY_HEAP].samples_seen > 0 || !has_pool_blocks(check->profile))
        return;
    if (context->query.type)
        check_reject(check, "the blocks of --type %s all come from pools, and the limits are for the heap",
                     context->query.type);
    else
        diagnostics_add_warning(&context->diagnostics, "only pools allocated here, and the limits are for the heap");
}

void check_unplaced_blocks(struct check *check, const struct heap_profile *profile, enum metric metric)
{
    const struct query *query = &check->context->query;
    /* A block that was not live at the peak of its like may still have been at the peak of the others. */
    enum metric relevant = metric == METRIC_PEAK ? METRIC_ALLOCATED : metric;
    const struct heap *cut = &profile->excluded[EXCLUDED_CUT_STACK];
    uint64_t count = MAX(cut->totals[metric].samples, cut->totals[relevant].samples);
    check->context->diagnostics.affected |= count > 0 ? FIGURE_NAMES : 0;
    if (count > 0)
        check_reject_as_incomplete(check,
                                   "the backtraces of %s sample%s are incomplete (too deep, without unwind tables, or "
                                   "in a missing binary) and may hide %s, so the capture cannot pass",
                                   format_count((double)count).text, plural((double)count), query->function);
}
