/* Limits on how long a function's calls take. */
#include "settings/patterns.h"
#include "settings/quantity.h"
#include "tool/cli/check/check.h"
#include "tool/report/tail_calls.h"
#include "tool/symbols/demangle.h"
#include "tool/symbols/function_pattern.h"

/* How far a percentile of many calls can be from the true one. */
#define HISTOGRAM_ERROR 0.004

/* A C++ name has colons too, so the text is taken apart from its end. */
static const char *parse_limit(char *text, GArray *limits, struct error *error)
{
    static const struct time_limit statistics[] = {{.statistic = "median", .percent = 50},
                                                   {.statistic = "p99", .percent = 99},
                                                   {.statistic = "max", .percent = 100}};
    const char *usage = "use FUNCTION:median:TIME, with median, p99 or max, as in frame:p99:16ms";
    char *time = strrchr(text, ':');
    char *statistic = time ? g_strrstr_len(text, time - text, ":") : NULL;
    if (!statistic)
        return usage;
    *time = *statistic = '\0';
    struct time_limit limit = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(statistics); i++)
        if (g_ascii_strcasecmp(g_strstrip(statistic + 1), statistics[i].statistic) == 0)
            limit = statistics[i];
    if (!limit.statistic)
        return usage;
    if (!parse_duration(time + 1, &limit.limit_ns, error))
        return error->text;
    guint known = limits->len;
    for (struct text rest = text_of(text); rest.length;) {
        limit.function = intern_printable(patterns_take(&rest));
        if (limit.function[0])
            g_array_append_val(limits, limit);
    }
    return limits->len > known ? NULL : "it names no function";
}

bool check_read_time_limits(const struct invocation *invocation, GArray *limits)
{
    g_autoptr(GPtrArray) values = cli_flag_values(invocation, "max-time");
    EACH_POINTER (const char, value, values) {
        struct error error;
        g_autofree char *text = g_strdup(value);
        const char *problem = parse_limit(text, limits, &error);
        if (problem) {
            cli_say("bad --max-time '%s': %s", value, problem);
            return false;
        }
    }
    return true;
}

static GPtrArray *timed_functions(const struct check *check, const char *pattern)
{
    GPtrArray *rows = call_profile_rows(check->calls);
    for (guint i = rows->len; i-- > 0;) {
        const struct function_stats *stats = rows->pdata[i];
        if (!stats->label || stats->label->kind == LABEL_STALL || stats->durations.count == 0 ||
            !label_matches(pattern, stats->label))
            g_ptr_array_remove_index(rows, i);
    }
    return rows;
}

static void note_suspension(void *suspended, const struct finished_call *call)
{
    if (call->how == SPAN_SUSPENDED)
        g_hash_table_add(suspended, GUINT_TO_POINTER(call->label->id));
}

/* A fiber's call is timed in pieces, each shorter than the call. */
static void reject_if_suspended(struct check *check, const GPtrArray *rows)
{
    struct capture *capture = check->context->captures->pdata[0];
    g_autoptr(GHashTable) suspended = g_hash_table_new(NULL, NULL);
    struct call_profile *profile = call_profile_new(capture, &check->context->query);
    profile->on_call = note_suspension;
    profile->context = suspended;
    struct visitor visitor = call_profile_visitor(profile);
    replay(capture, check->context->names, &visitor);
    call_profile_free(profile);
    EACH_POINTER (struct function_stats, stats, rows)
        if (g_hash_table_contains(suspended, GUINT_TO_POINTER(stats->label->id)))
            check_reject_as_incomplete(check, "%s was suspended in a fiber and timed in pieces, so it cannot pass",
                                       stats->name);
}

/* The setting that may have left out a call of the function that is over the limit, or NULL. */
static const char *hiding_filter(const struct process *process, const struct label *label, uint64_t limit_ns)
{
    const struct call_filter *filter = &process->file.header.filter;
    bool has_run = !capture_is_from_windows(process->capture);
    if (filter->max_depth)
        return has_run ? "--max-depth" : "SPALL_ALLOC_MAX_DEPTH";
    if (filter->min_duration_ns > limit_ns)
        return has_run ? "--min-duration" : "SPALL_ALLOC_MIN_DURATION";
    if (filter->watched[0] &&
        (!label_matches(intern_printable(text_of(filter->watched)), label) || dropped_calls_missing(process) > 0))
        return filter->slow_ns ? (has_run ? "--keep-slow" : "SPALL_ALLOC_KEEP_SLOW")
                               : (has_run ? "--only" : "SPALL_ALLOC_ONLY");
    return NULL;
}

static void reject_if_calls_are_missing(struct check *check, const struct time_limit *limit, const GPtrArray *rows)
{
    const struct capture *capture = check->context->captures->pdata[0];
    g_autofree char *remedy = capture_is_from_windows(capture)
                                  ? g_strdup("with SPALL_ALLOC_MUTE")
                                  : g_strdup_printf("without --no-mute '%s'", limit->function);
    EACH_POINTER (const char, name, capture->muted_names)
        if (function_matches(limit->function, &(struct source_frame){.function = name}))
            check_reject_as_incomplete(check, "%s was muted, and only its first calls were timed; %s it cannot pass",
                                       name, remedy);
    EACH_POINTER (struct function_stats, stats, rows) {
        EACH_POINTER (struct process, process, capture->processes) {
            const char *flag = hiding_filter(process, stats->label, limit->limit_ns);
            if (flag)
                check_reject_as_incomplete(check, "%s may have left out calls of %s, so it cannot pass", flag,
                                           limit->function);
        }
    }
}

static bool was_traced(const struct check *check, const char *pattern)
{
    for (guint i = 0; i < check->calls->functions->len; i++) {
        const struct function_stats *stats = check->calls->functions->pdata[i];
        if (stats && stats->label && label_matches(pattern, stats->label))
            return true;
    }
    return false;
}

/* Compiled-in hooks end a function with a jump to the exit hook. The allocator is brief, and cannot be traced. */
static void reject_if_cut_by_tail_call(struct check *check, const struct function_stats *stats)
{
    static const char harmless[] = "__cyg_profile_func_exit,free,malloc,calloc,realloc,operator new*,operator delete*";
    g_autoptr(GPtrArray) symbols = tail_calls_to_imports(stats->label->location);
    EACH_POINTER (const char, symbol, symbols) {
        const char *name = intern_printable(text_of(demangle_symbol(symbol)));
        if (!function_matches(harmless, &(struct source_frame){.function = name}) && !was_traced(check, name))
            check_reject_as_incomplete(check,
                                       "%s can end with a jump to %s, where its time stops; without '%s@*' in --trace, "
                                       "and LD_BIND_NOW=1, it cannot pass",
                                       stats->name, name, name);
    }
}

bool check_find_calls(struct check *check, const struct time_limit *limit)
{
    g_autoptr(GPtrArray) rows = timed_functions(check, limit->function);
    bool has_calls = was_traced(check, limit->function);
    bool is_from_windows = capture_is_from_windows(check->context->captures->pdata[0]);
    if (!has_calls && !check_function_name(check, "max-time", limit->function))
        return false;
    if (rows->len == 0)
        check_reject(check, "no call of %s was timed: %s", limit->function,
                     has_calls ? "none began in the window"
                     : is_from_windows
                         ? "it was not called here, or not traced (which needs -finstrument-functions or SPALL_SCOPE)"
                         : "it was not called here, or not traced (which needs --trace, "
                           "-finstrument-functions or SPALL_SCOPE)");
    reject_if_calls_are_missing(check, limit, rows);
    EACH_POINTER (const struct function_stats, stats, rows)
        if (stats->label->kind == LABEL_FUNCTION && !is_from_windows)
            reject_if_cut_by_tail_call(check, stats);
    if (rows->len > 0 && check->calls->suspensions > 0)
        reject_if_suspended(check, rows);
    return true;
}

static struct interval time_of(struct durations *durations, unsigned percent)
{
    double time = (double)(percent == 100 ? durations->max : durations_percentile(durations, percent));
    double error = percent == 100 || durations_are_exact(durations) ? 0 : time * HISTOGRAM_ERROR;
    return (struct interval){time, time - error, MIN(time + error, (double)durations->max)};
}

void check_time(struct check *check, const struct time_limit *limit)
{
    g_autoptr(GPtrArray) rows = timed_functions(check, limit->function);
    EACH_POINTER (struct function_stats, stats, rows) {
        struct interval time = time_of(&stats->durations, limit->percent);
        g_autofree char *subject =
            g_strdup_printf("%s, %s of %s call%s,", stats->name, limit->statistic,
                            format_count((double)stats->durations.count).text, plural((double)stats->durations.count));
        double limit_ns = (double)limit->limit_ns;
        json_object *result = check_show(check, &(struct judgement){compare_with_limit(time, limit_ns), "max-time",
                                                                    subject, time, limit_ns, format_duration});
        if (!result)
            continue;
        json_set_text(result, "function", stats->name);
        json_set_text(result, "statistic", limit->statistic);
        json_set_count(result, "calls", stats->durations.count);
    }
}
