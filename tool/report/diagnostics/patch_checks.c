/* Checks of --trace: the functions that were asked for and are not traced, or not everywhere. */
#include "tool/report/diagnostics/checks.h"

#include "tool/capture/formatting.h"
#include "tool/capture/patch_reports.h"
#include "tool/symbols/short_names.h"

struct list {
    GString *text;
    unsigned count;
};

G_GNUC_PRINTF(2, 3) static void add(struct list *list, const char *format, ...)
{
    if (list->count++ >= DIAGNOSTICS_MAX_LISTED)
        return;
    list->text = list->text ? g_string_append(list->text, ", ") : g_string_new("");
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(list->text, format, arguments);
    va_end(arguments);
}

/* NULL for an empty list. */
static char *finish(const char *before, struct list list, const char *after)
{
    if (!list.text)
        return NULL;
    if (list.count > DIAGNOSTICS_MAX_LISTED)
        g_string_append_printf(list.text, " and %u more", list.count - DIAGNOSTICS_MAX_LISTED);
    return g_string_free(g_string_append(g_string_prepend(list.text, before), after), FALSE);
}

static char *check_failures(const struct diagnostics_input *input)
{
    g_autoptr(PatchReports) reports = patch_reports_read(input->capture);
    struct list list = {0};
    EACH_POINTER (struct patch_report, report, reports->modules) {
        if (report->error)
            add(&list, "%s (%s)", short_path(report->path), report->error);
        else if (report->changed)
            add(&list, "%u function%s of %s (the code in memory is not that of the file)", report->changed,
                plural(report->changed), short_path(report->path));
        for (guint i = 0; i < report->refused->len; i++) {
            const struct refused_function *refused = &g_array_index(report->refused, struct refused_function, i);
            if (refused->is_named)
                add(&list, "%s (%s)", refused->name, refused->reason);
        }
    }
    return finish("--trace could not patch ", list, "");
}

static char *check_unmatched(const struct diagnostics_input *input)
{
    g_autoptr(PatchReports) reports = patch_reports_read(input->capture);
    struct list list = {0};
    EACH_POINTER (struct patch_report, report, reports->modules)
        if (report->error && !report->selected)
            return NULL;
    EACH_POINTER (const char, pattern, reports->unmatched)
        add(&list, "'%s'", pattern);
    return finish("--trace: no function that was loaded matches ", list, "");
}

static char *check_coverage(const struct diagnostics_input *input)
{
    g_autoptr(PatchReports) reports = patch_reports_read(input->capture);
    struct list list = {0};
    EACH_POINTER (struct patch_report, report, reports->modules) {
        uint32_t explained = report->patched + report->changed;
        for (guint i = 0; i < report->refused->len; i++)
            explained += g_array_index(report->refused, struct refused_function, i).is_named;
        if (!report->error && explained < report->selected)
            add(&list, "%s of %s functions in %s", format_count(report->patched).text,
                format_count(report->selected).text, short_path(report->path));
    }
    return finish("--trace patched ", list, "; `spall-alloc info` lists the others");
}

static char *check_inlined(const struct diagnostics_input *input)
{
    g_autoptr(PatchReports) reports = patch_reports_read(input->capture);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    EACH_POINTER (struct patch_report, report, reports->modules)
        g_ptr_array_extend(names, report->inlined, NULL, NULL);
    if (!names->len)
        return NULL;
    struct list list = {g_string_new(""), names->len};
    short_names_append_list(list.text, names, DIAGNOSTICS_MAX_LISTED);
    return finish("--trace does not see the calls that the compiler inlined, and there are inlined copies of ", list,
                  "");
}

const struct diagnostics_check diagnostics_patch_checks[] = {
    {DIAGNOSTICS_WARNING, .for_capture = check_failures},
    {DIAGNOSTICS_WARNING, .for_capture = check_unmatched},
    {DIAGNOSTICS_NOTE, .for_capture = check_coverage},
    {DIAGNOSTICS_NOTE, .for_capture = check_inlined},
    {0},
};
