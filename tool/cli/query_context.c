#include "tool/cli/query_context.h"

#include "os/file.h"
#include "settings/quantity.h"
#include "tool/capture/formatting.h"
#include "tool/capture/stable_time.h"
#include "tool/cli/leak_figures.h"
#include "tool/cli/progress.h"
#include "tool/report/suppressions.h"

static bool read_suppressions(const struct invocation *invocation, GPtrArray *patterns)
{
    g_autoptr(GPtrArray) paths = cli_flag_values(invocation, "suppressions");
    EACH_POINTER (const char, path, paths) {
        g_autofree char *problem = suppressions_read(path, patterns);
        if (problem) {
            cli_say("bad --suppressions '%s': %s", path, problem);
            return false;
        }
    }
    return true;
}

bool query_start(struct query_context *context, const struct invocation *invocation, uint64_t default_top)
{
    *context = (struct query_context){DEFAULT_QUERY, METRIC_ALLOCATED, default_top, names_new(),
                                      .captures = g_ptr_array_new_with_free_func((GDestroyNotify)capture_close)};
    diagnostics_init(&context->diagnostics);
    struct query *query = &context->query;
    query->thread = cli_flag(invocation, "thread");
    query->process = cli_flag(invocation, "process");
    query->type = cli_flag(invocation, "type");
    query->function = cli_flag(invocation, "function");
    if (query->type && g_str_has_prefix(query->type, "struct "))
        query->type += strlen("struct ");
    query->folding = (struct folding){!cli_flag(invocation, "no-fold"), cli_flag_values(invocation, "alloc-fn")};
    query->ignored = cli_flag_values(invocation, "ignore");
    query->suppressions = g_ptr_array_new();
    int metric = METRIC_ALLOCATED;
    if (!read_suppressions(invocation, query->suppressions) || !flag_choice(invocation, "metric", &metric) ||
        !flag_quantity(invocation, "from", parse_duration, &query->window.from_ns) ||
        !flag_quantity(invocation, "to", parse_duration, &query->window.to_ns) ||
        !flag_quantity(invocation, "lifetime", parse_duration, &query->short_lifetime_ns) ||
        !flag_quantity(invocation, "top", parse_count, &context->top))
        return false;
    context->metric = (enum metric)metric;
    context->needs_leak_scan = metric == METRIC_LOST;
    context->has_top = cli_flag(invocation, "top");
    context->top = context->top ? context->top : UINT64_MAX;
    if (query->window.from_ns > query->window.to_ns)
        cli_say("the window ends (--to %s) before it starts (--from %s)", cli_flag(invocation, "to"),
                cli_flag(invocation, "from"));
    return query->window.from_ns <= query->window.to_ns;
}

bool query_read_layout(struct query_context *context, const struct invocation *invocation, bool shows_stacks)
{
    struct query *query = &context->query;
    int order = SORT_BYTES;
    if (!flag_choice(invocation, "sort", &order) || !flag_quantity(invocation, "depth", parse_count, &query->depth))
        return false;
    context->sort = (enum sort_order)order;
    query->has_depth = cli_flag(invocation, "depth");
    query->hides_start_up = query->folding.is_automatic;
    if (query->has_depth && !shows_stacks)
        cli_say("--depth is for stacks: add --by stack");
    return !query->has_depth || shows_stacks;
}

bool query_ask_for_holders(struct query_context *context, const struct invocation *invocation)
{
    context->needs_leak_scan = true;
    context->metric = cli_flag(invocation, "metric") ? context->metric : METRIC_LIVE;
    if (context->metric == METRIC_LIVE || context->metric == METRIC_LOST)
        return true;
    cli_say("--by holder is for the blocks that a leak scan saw: use --metric live or lost");
    return false;
}

/* Prints an error if any process's ring has dropped the whole window. The events that other processes still have would
 * otherwise look like a complete result. */
static bool ring_has_dropped(const struct capture *capture, struct window window)
{
    bool is_dropped = capture->dropped_until_ns > window.to_ns;
    EACH_POINTER (struct process, process, capture->processes)
        is_dropped |= process->start_ns <= window.to_ns && process->kept_from_ns > window.to_ns;
    if (is_dropped)
        cli_say("%s has dropped the window that ends at %s: its ring has all the events from %s on", capture->path,
                format_duration((double)window.to_ns).text, format_duration((double)capture->kept_from_ns).text);
    return is_dropped;
}

bool query_open(struct query_context *context, char *const paths[], int count)
{
    guint first = context->captures->len;
    for (int i = 0; i < count; i++) {
        struct capture *capture = cli_open_capture(paths[i], context->names);
        struct os_file_id id = {0};
        if (!capture || ring_has_dropped(capture, context->query.window) ||
            (context->needs_leak_scan && !require_leak_scan(capture, &context->diagnostics))) {
            capture_close(capture);
            return false;
        }
        /* A shell pattern such as app.* names each capture twice, as app.capture and app.spall. */
        bool is_repeat = false;
        os_file_identify(capture->directory_fd, &id);
        for (guint other = first; other < context->captures->len; other++)
            is_repeat |= os_file_is(((struct capture *)context->captures->pdata[other])->directory_fd, &id);
        if (is_repeat) {
            diagnostics_add_warning(&context->diagnostics, "%s was named twice, and is counted once",
                                    intern_printable(text_of(capture->path)));
            capture_close(capture);
        } else {
            g_ptr_array_add(context->captures, capture);
        }
    }
    return true;
}

void query_close(struct query_context *context)
{
    names_save_new(context->names, context->captures);
    g_ptr_array_set_size(context->captures, 0);
    diagnostics_clear(&context->diagnostics);
    diagnostics_init(&context->diagnostics);
}

void query_clear(struct query_context *context)
{
    g_ptr_array_unref(context->query.folding.patterns);
    g_ptr_array_unref(context->query.ignored);
    g_ptr_array_unref(context->query.suppressions);
    names_save_new(context->names, context->captures);
    g_ptr_array_unref(context->captures);
    names_free(context->names);
    diagnostics_clear(&context->diagnostics);
}

struct heap_profile *query_profile(struct query_context *context, enum grouping grouping, bool keeps_stacks,
                                   guint first, guint count)
{
    struct heap_profile *profile = heap_profile_new(&context->query, grouping, keeps_stacks);
    progress_start("reading", (int)count);
    for (guint i = first; i < first + count; i++)
        heap_profile_add(profile, context->captures->pdata[i], context->names);
    progress_clear();
    const struct query *query = &context->query;
    if ((query->thread || query->type || query->function) && profile->samples_seen == 0)
        diagnostics_add_warning(&context->diagnostics,
                                "no sample matches the --thread, --type or --function that was given");
    else if ((query->process || query->site || query->has_size || query->memory) && profile->samples_seen == 0)
        diagnostics_add_warning(&context->diagnostics,
                                "no sample matches the --process, --site, --size, --memory or --pool that was given");
    return profile;
}

void query_warn_about_cut_stacks(struct query_context *context, const struct heap_profile *profile)
{
    double count = (double)profile->excluded[EXCLUDED_CUT_STACK].samples_seen;
    if (count == 0)
        return;
    context->diagnostics.affected |= FIGURE_NAMES;
    diagnostics_add_warning(&context->diagnostics, "the incomplete backtraces of %s sample%s may hide the --function",
                            format_count(count).text, plural(count));
}

struct call_profile *query_calls(struct query_context *context, guint index)
{
    struct capture *capture = context->captures->pdata[index];
    struct call_profile *profile = call_profile_new(capture, &context->query);
    call_profile_add_dropped(profile, capture, context->names);
    struct visitor visitor = call_profile_fast_visitor(profile);
    progress_start("reading", 1);
    replay(capture, context->names, &visitor);
    progress_clear();
    return profile;
}

unsigned query_figures(const struct query *query, enum metric metric)
{
    unsigned figures = metric == METRIC_ALLOCATED                       ? FIGURE_ALLOCATED
                       : metric == METRIC_LIVE || metric == METRIC_LOST ? FIGURE_LIVE
                       : metric == METRIC_PEAK                          ? FIGURE_PEAK
                                                                        : FIGURE_ALLOCATED | FIGURE_LIVE;
    return figures | (query->function || query->type ? FIGURE_NAMES : 0);
}

void query_warn_about_window(struct query_context *context)
{
    uint64_t longest = 0, whole_from_ns = 0;
    struct window window = context->query.window;
    EACH_POINTER (struct capture, capture, context->captures) {
        longest = MAX(longest, MAX(capture_duration(capture), capture_stable_ns(capture)));
        whole_from_ns = MAX(whole_from_ns, capture->kept_from_ns <= window.to_ns ? capture->kept_from_ns : 0);
    }
    if (window.from_ns > 0 && window.from_ns < whole_from_ns)
        diagnostics_add_warning(
            &context->diagnostics, "the window starts at %s, but the ring has all the events only from %s on",
            format_duration((double)window.from_ns).text, format_duration((double)whole_from_ns).text);
    if (context->captures->len > 0 && window.from_ns > longest)
        diagnostics_add_warning(&context->diagnostics, "the window starts at %s, after the recording's end at %s",
                                format_duration((double)window.from_ns).text, format_duration((double)longest).text);
}

void query_gather_diagnostics(struct query_context *context)
{
    query_warn_about_window(context);
    context->diagnostics.window = context->query.window;
    diagnostics_gather_all(&context->diagnostics, context->captures);
    diagnostics_gather_names(&context->diagnostics, context->names);
}
