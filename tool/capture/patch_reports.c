#include "tool/capture/patch_reports.h"

#include <stdlib.h>

#include "format/patch_plan.h"
#include "settings/patterns.h"
#include "tool/capture/formatting.h"

static void free_report(void *pointer)
{
    struct patch_report *report = pointer;
    g_array_unref(report->refused);
    g_ptr_array_unref(report->inlined);
    g_free(report);
}

static uint32_t take_count(char **text)
{
    return (uint32_t)strtoul(*text, text, 10);
}

static void read_module_line(struct patch_report *report, char *line)
{
    char *text = line + 1, *tab = strchr(line, '\t');
    if (line[0] == REPORT_COUNTS) {
        report->selected = take_count(&text);
        report->patched = take_count(&text);
        report->instrumented = take_count(&text);
    } else if (line[0] == REPORT_CHANGED) {
        report->changed = take_count(&text);
    } else if (line[0] == REPORT_ERROR && text[0]) {
        report->error = intern_printable(text_of(text));
    } else if (line[0] == REPORT_INLINED) {
        g_ptr_array_add(report->inlined, (void *)intern_printable(text_of(text)));
    } else if ((line[0] == REPORT_REFUSED || line[0] == REPORT_NAMED_REFUSED) && tab) {
        struct refused_function refused = {intern_printable((struct text){text, (size_t)(tab - text)}),
                                           intern_printable(text_of(tab + 1)), line[0] == REPORT_NAMED_REFUSED};
        g_array_append_val(report->refused, refused);
    }
}

/* Processes that run the same file have the same report, unless one of them met with trouble. That one is kept. */
static void add_report(struct patch_reports *reports, struct patch_report *report)
{
    report->patched = MIN(report->patched, report->selected);
    report->patched = report->error ? 0 : report->patched - MIN(report->changed, report->patched);
    for (guint i = 0; i < reports->modules->len; i++) {
        struct patch_report *earlier = reports->modules->pdata[i];
        if (earlier->path != report->path)
            continue;
        bool is_worse = report->error || (!earlier->error && report->changed > earlier->changed);
        reports->modules->pdata[i] = is_worse ? report : earlier;
        free_report(is_worse ? earlier : report);
        return;
    }
    g_ptr_array_add(reports->modules, report);
}

static void read_block(struct patch_reports *reports, const char *payload, GHashTable *matched)
{
    g_auto(GStrv) lines = g_strsplit(payload, "\n", -1);
    struct patch_report *report = NULL;
    for (char **line = lines; *line; line++) {
        if (**line == REPORT_PATTERNS && !reports->patterns) {
            reports->patterns = intern_printable(text_of(*line + 1));
        } else if (**line == REPORT_MATCHED) {
            g_hash_table_add(matched, (void *)intern_printable(text_of(*line + 1)));
        } else if (**line == REPORT_MODULE && !report) {
            report = g_new(struct patch_report, 1);
            *report = (struct patch_report){intern_printable(text_of(*line + 1)), .inlined = g_ptr_array_new(),
                                            .refused = g_array_new(FALSE, FALSE, sizeof(struct refused_function))};
        } else if (**line && report) {
            read_module_line(report, *line);
        }
    }
    if (report)
        add_report(reports, report);
}

struct patch_reports *patch_reports_read(const struct capture *capture)
{
    struct patch_reports *reports = g_new(struct patch_reports, 1);
    *reports = (struct patch_reports){NULL, g_ptr_array_new_with_free_func(free_report), g_ptr_array_new()};
    g_autoptr(GHashTable) matched = g_hash_table_new(NULL, NULL);
    EACH_POINTER (struct process, process, capture->processes) {
        for (guint i = 0; i < process->file.blocks->len; i++) {
            const struct block_entry *block = &g_array_index(process->file.blocks, struct block_entry, i);
            if (block->header.kind == BLOCK_PATCHES && block->payload)
                read_block(reports, (const char *)block->payload, matched);
        }
    }
    for (struct text rest = text_of(reports->patterns ? reports->patterns : ""); rest.length;) {
        struct text pattern = patterns_take(&rest);
        g_autofree char *copy = g_strndup(pattern.data, pattern.length);
        if (pattern.length && !g_hash_table_contains(matched, intern(copy)))
            g_ptr_array_add(reports->unmatched, (void *)intern(copy));
    }
    return reports;
}

void patch_reports_free(struct patch_reports *reports)
{
    g_ptr_array_unref(reports->modules);
    g_ptr_array_unref(reports->unmatched);
    g_free(reports);
}
