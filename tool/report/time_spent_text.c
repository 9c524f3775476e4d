#include "tool/capture/formatting.h"
#include "tool/report/call_usages.h"

/* A part of a call's time is put into words if it is at least this share. */
enum { SHOWN_SHARE_DIVISOR = 50 };
enum { USUAL_FAULT_NS = 1000 };

static void append_range(GString *text, struct bounds range, struct formatted (*format)(double))
{
    if (range.least == 0)
        g_string_append(text, "up to ");
    else if (range.least != range.most)
        g_string_append_printf(text, "%s to ", format((double)range.least).text);
    g_string_append(text, format((double)range.most).text);
}

static void append_times(GString *text, const struct time_spent *spent, uint64_t total_ns)
{
    struct part {
        const char *verb;
        uint64_t ns;
    } parts[] = {{"computed", spent->cpu_ns},
                 {wait_causes_text(spent->causes), spent->wait_ns},
                 {"held up by spall-alloc", spent->profiler_ns}};
    for (size_t shown = 0; shown < G_N_ELEMENTS(parts); shown++) {
        struct part *longest = parts;
        for (struct part *part = parts; part < parts + G_N_ELEMENTS(parts); part++)
            longest = part->ns > longest->ns ? part : longest;
        if (shown > 0 && longest->ns <= total_ns / SHOWN_SHARE_DIVISOR)
            return;
        g_string_append_printf(text, "%s%s %s", shown > 0 ? ", " : "", longest->verb,
                               format_duration((double)longest->ns).text);
        longest->ns = 0;
    }
}

char *time_spent_describe(const struct time_spent *spent, uint64_t total_ns)
{
    GString *text = g_string_new("");
    if (spent->has_times) {
        append_times(text, spent, total_ns);
    } else {
        g_string_append(text, "may have waited ");
        append_range(text, spent->waited, format_duration);
    }
    struct bounds faults = spent->has_faults ? (struct bounds){spent->page_faults, spent->page_faults} : spent->faults;
    /* Faults that may not even be the call's are mentioned only if they could explain some of its time. */
    if (faults.least > 0 || faults.most > total_ns / SHOWN_SHARE_DIVISOR / USUAL_FAULT_NS) {
        append_range(g_string_append(text, ", "), faults, format_count);
        g_string_append_printf(text, " page fault%s", plural((double)faults.most));
    }
    return g_string_free(text, FALSE);
}
