#include "tool/cli/reports/info_patches.h"

#include <stdio.h>

#include "tool/capture/formatting.h"
#include "tool/capture/patch_reports.h"

enum { MAX_SHOWN = 100 };

static void print_report(const struct patch_report *report, bool shows_all)
{
    printf("patched    %s of %s function%s in %s", format_count(report->patched).text,
           format_count(report->selected).text, plural(report->selected), report->path);
    if (report->instrumented)
        printf("; %s more have compiled-in hooks", format_count(report->instrumented).text);
    putchar('\n');
    guint shown = shows_all ? report->refused->len : MIN(report->refused->len, MAX_SHOWN);
    for (guint i = 0; i < shown; i++) {
        const struct refused_function *refused = &g_array_index(report->refused, struct refused_function, i);
        printf("refused    %s: %s\n", refused->name, refused->reason);
    }
    uint64_t accounted = (uint64_t)report->patched + report->changed + shown;
    if (!report->error && accounted < report->selected)
        printf("refused    %s more%s\n", format_count((double)(report->selected - accounted)).text,
               shown < report->refused->len ? " (--all lists them)" : "");
    EACH_POINTER (const char, name, report->inlined)
        printf("inlined    %s: its inlined copies are not traced\n", name);
}

void info_print_patches(const struct capture *capture, bool shows_all)
{
    g_autoptr(PatchReports) reports = patch_reports_read(capture);
    if (reports->patterns)
        printf("trace      %s\n", reports->patterns);
    EACH_POINTER (struct patch_report, report, reports->modules)
        if (report->selected || report->instrumented || report->inlined->len)
            print_report(report, shows_all);
}

static void describe_report(json_object *object, const struct patch_report *report)
{
    json_set_text(object, "path", report->path);
    json_set_text(object, "error", report->error);
    json_set_count(object, "functions", report->selected);
    json_set_count(object, "patched", report->patched);
    json_set_count(object, "instrumented", report->instrumented);
    json_set_count(object, "changed", report->changed);
    json_object *list = json_set_array(object, "refused");
    for (guint i = 0; i < report->refused->len; i++) {
        const struct refused_function *refused = &g_array_index(report->refused, struct refused_function, i);
        json_object *row = json_append_object(list);
        json_set_text(row, "name", refused->name);
        json_set_text(row, "reason", refused->reason);
    }
    json_set_texts(object, "inlined", report->inlined);
}

void info_describe_patches(json_object *document, const struct capture *capture)
{
    g_autoptr(PatchReports) reports = patch_reports_read(capture);
    if (!reports->patterns) {
        json_set_text(document, "trace", NULL);
        return;
    }
    json_object *trace = json_set_object(document, "trace");
    json_set_text(trace, "patterns", reports->patterns);
    json_set_texts(trace, "unmatched", reports->unmatched);
    json_object *modules = json_set_array(trace, "modules");
    EACH_POINTER (struct patch_report, report, reports->modules)
        describe_report(json_append_object(modules), report);
}
