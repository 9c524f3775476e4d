#include "tool/cli/exports/export.h"

#include <errno.h>
#include <sys/stat.h>

#include "os/file.h"
#include "settings/quantity.h"
#include "settings/settings.h"
#include "tool/cli/exports/destination.h"
#include "tool/cli/exports/export_format.h"
#include "tool/cli/exports/overwrite.h"
#include "tool/cli/progress.h"
#include "tool/cli/query_context.h"
#include "tool/cli/recording/final_export.h"
#include "tool/export/merge.h"

static const struct export_format {
    void (*write)(const struct export_job *);
    bool is_timeline;
} formats[] = {
    [FORMAT_SPALL] = {export_spall, true},    [FORMAT_SPALL_NATIVE] = {export_spall_native, true},
    [FORMAT_CHROME] = {export_chrome, true},  [FORMAT_PPROF] = {export_pprof, false},
    [FORMAT_FOLDED] = {export_folded, false}, [FORMAT_CSV] = {export_csv, false},
};

bool export_to_file(struct export_job *job, void (*write)(const struct export_job *), const char *path)
{
    struct destination *destination = overwrite_is_allowed(path, job->captures) ? destination_open(path) : NULL;
    if (!destination)
        return false;
    job->output = &destination->output;
    bool takes_two_passes = write == export_spall || write == export_spall_native || write == export_chrome;
    progress_start("exporting", takes_two_passes ? 2 : (int)job->captures->len);
    write(job);
    bool is_written = destination_commit(destination);
    /* Keep a names file that could not be read: replacing it would hide the damage, or lose a newer version's data. */
    EACH_POINTER (struct capture, capture, job->captures)
        if (!capture->has_damaged_names && !names_save(job->names, capture) && !capture->saved_symbols)
            diagnostics_add_note(job->diagnostics,
                                 "the names could not be saved in the capture (%s), so it still needs the binaries",
                                 g_strerror(errno));
    diagnostics_gather_names(job->diagnostics, job->names);
    progress_clear();
    return is_written;
}

static const struct export_format *choose_format(const struct invocation *invocation, const char *path)
{
    int chosen = 0;
    bool is_chosen = cli_flag(invocation, "format") ? flag_choice(invocation, "format", &chosen)
                                                    : export_format_of_name(path, &chosen);
    return is_chosen ? &formats[chosen] : NULL;
}

static bool read_size_limit(const struct invocation *invocation, uint64_t *limit)
{
    static struct settings settings;
    struct error error;
    const char *variable = MAX_SPALL_SIZE_VARIABLE;
    const char *flag = cli_flag(invocation, "max-spall-size");
    const char *value = flag ? flag : settings_variable(variable);
    settings_set_defaults(&settings);
    bool is_valid = !value || settings_apply(&settings, variable, flag ? "--max-spall-size" : variable, value, &error);
    if (!is_valid)
        cli_say("%s", error.text);
    *limit = settings.max_spall_size;
    return is_valid;
}

/* Rejects a flag that the format would ignore, and an output that would overwrite an input. `foreign` is the path of
 * another tool's .spall file, or NULL. */
static bool is_consistent(const struct invocation *invocation, const struct export_format *format, const char *foreign,
                          const char *path, enum metric metric)
{
    static const char *const timeline_flags[] = {"merge", "merge-clock", "no-infer", NULL};
    static const char *const table_flags[] = {"thread", "type", "function", "alloc-fn", "no-fold", NULL};
    const char *name = cli_find_flag(invocation, "format")->choices[format - formats];
    static const char *const own_flags[G_N_ELEMENTS(formats)] = {
        [FORMAT_CHROME] = "max-depth", [FORMAT_PPROF] = "max-samples", [FORMAT_FOLDED] = "metric"};
    const char *inapplicable = NULL;
    /* The other tables have no metric to choose, but can be narrowed to the lost blocks. */
    bool is_narrowed = !format->is_timeline && metric == METRIC_LOST;
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (own_flags[i] && format != &formats[i] && cli_flag(invocation, own_flags[i]) &&
            !(i == FORMAT_FOLDED && is_narrowed))
            inapplicable = own_flags[i];
    for (const char *const *flag = format->is_timeline ? table_flags : timeline_flags; *flag; flag++)
        inapplicable = cli_flag(invocation, *flag) ? *flag : inapplicable;
    struct stat input;
    if (inapplicable)
        cli_say("--%s does not apply to the format %s", inapplicable, name);
    else if (format->is_timeline && invocation->operand_count > 1)
        cli_say("the format %s takes one capture; pprof, folded and csv take many", name);
    else if (foreign && !format->is_timeline)
        cli_say("%s has no capture beside it, so it converts only to chrome, spall or spall-native", foreign);
    else if (foreign && stat(foreign, &input) == 0 &&
             os_path_is(path, &(struct os_file_id){input.st_dev, input.st_ino}))
        cli_say("cannot write %s: it is the input; give -o another name", path);
    else
        return true;
    return false;
}

int export_main(struct invocation *invocation)
{
    AUTO_QUERY_CONTEXT context;
    if (!query_start(&context, invocation, 0))
        return STATUS_BAD_INPUT;
    const char *path = cli_flag(invocation, "output");
    if (invocation->operand_count == 0 || !path || !path[0])
        return cli_fail(invocation, "export needs a capture and -o FILE, as in: %s", invocation->command->example);
    struct export_job job = {context.captures,
                             NULL,
                             context.names,
                             context.query,
                             context.metric,
                             .infers_spans = !cli_flag(invocation, "no-infer"),
                             .diagnostics = &context.diagnostics};
    const struct export_format *format = choose_format(invocation, path);
    int clock = -1;
    if (!format || !read_size_limit(invocation, &job.max_spall_size) ||
        !flag_choice(invocation, "merge-clock", &clock) ||
        !flag_quantity(invocation, "max-depth", parse_count, &job.max_depth) ||
        !flag_quantity(invocation, "max-samples", parse_count, &job.max_samples))
        return STATUS_BAD_INPUT;
    const char *first = invocation->operands[0];
    if (cli_flag(invocation, "summary"))
        return final_export(EXPORT_FOR_LINKED_PROGRAM, first, path, job.max_spall_size) ? STATUS_DONE
                                                                                        : STATUS_BAD_INPUT;

    const char *merged = cli_flag(invocation, "merge");
    bool is_plain_file = !merged && capture_is_lone_file(first);
    const char *foreign = is_plain_file ? first : merged;
    if (!is_consistent(invocation, format, foreign, path, job.metric) ||
        (!is_plain_file && !query_open(&context, invocation->operands, invocation->operand_count)))
        return STATUS_BAD_INPUT;
    const char *clock_name = clock < 0 ? NULL : cli_find_flag(invocation, "merge-clock")->choices[clock];
    struct error error;
    if (foreign && !(job.merge = merge_open(foreign, is_plain_file ? NULL : context.captures->pdata[0], clock_name,
                                            context.names, &context.diagnostics, &error)))
        return cli_fail(invocation, "%s", error.text);
    bool is_done = export_to_file(&job, format->write, path);
    query_warn_about_window(&context);
    if (is_done)
        cli_say_diagnostics(&context.diagnostics);
    merge_close(job.merge);
    return is_done ? STATUS_DONE : STATUS_BAD_INPUT;
}
