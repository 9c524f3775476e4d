/* Keeps the lists of messages, and runs the checks. */
#include "tool/report/diagnostics.h"

#include "tool/capture/formatting.h"
#include "tool/report/diagnostics/checks.h"

void diagnostics_init(struct diagnostics *diagnostics)
{
    *diagnostics = (struct diagnostics){true,
                                        g_ptr_array_new_with_free_func(g_free),
                                        g_ptr_array_new_with_free_func(g_free),
                                        g_ptr_array_new(),
                                        false,
                                        .heap_notes = g_ptr_array_new(),
                                        .window = {0, UINT64_MAX}};
}

void diagnostics_clear(struct diagnostics *diagnostics)
{
    g_ptr_array_unref(diagnostics->warnings);
    g_ptr_array_unref(diagnostics->notes);
    g_ptr_array_unref(diagnostics->muted);
    g_ptr_array_unref(diagnostics->heap_notes);
}

static bool is_note(enum diagnostics_level level)
{
    return level == DIAGNOSTICS_NOTE || level == DIAGNOSTICS_HEAP_NOTE;
}

/* Takes ownership of the message, which may be NULL. */
static void add(struct diagnostics *diagnostics, enum diagnostics_level level, char *message)
{
    if (!message)
        return;
    diagnostics->is_complete &= level != DIAGNOSTICS_LOSS;
    diagnostics->omits_calls |= level == DIAGNOSTICS_OMITTED_CALLS;
    g_ptr_array_add(is_note(level) ? diagnostics->notes : diagnostics->warnings, message);
    if (level == DIAGNOSTICS_HEAP_NOTE && !g_ptr_array_find(diagnostics->heap_notes, intern(message), NULL))
        g_ptr_array_add(diagnostics->heap_notes, (void *)intern(message));
}

void diagnostics_add_loss(struct diagnostics *diagnostics, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add(diagnostics, DIAGNOSTICS_LOSS, g_strdup_vprintf(format, arguments));
    diagnostics->affected = ALL_FIGURES;
    va_end(arguments);
}

void diagnostics_add_warning(struct diagnostics *diagnostics, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add(diagnostics, DIAGNOSTICS_WARNING, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

void diagnostics_add_note(struct diagnostics *diagnostics, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add(diagnostics, DIAGNOSTICS_NOTE, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

void diagnostics_add_heap_note(struct diagnostics *diagnostics, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add(diagnostics, DIAGNOSTICS_HEAP_NOTE, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

const char *diagnostics_describe_exactness(const struct diagnostics *diagnostics)
{
    return (diagnostics->affected & HEAP_FIGURES) || !diagnostics->has_samples
               ? "Exact figures of what was recorded."
               : "Exact figures: every allocation was recorded.";
}

/* `process` may be NULL. */
static void note_affected(struct diagnostics *diagnostics, const struct diagnostics_check *check,
                          const struct process *process)
{
    unsigned spared =
        check->spares | (process && check->also_spares ? check->also_spares(process, diagnostics->window) : 0);
    if (check->level == DIAGNOSTICS_LOSS)
        diagnostics->affected |= ALL_FIGURES & ~spared;
}

static void run_capture_check(struct diagnostics *diagnostics, const struct capture *capture,
                              const struct diagnostics_check *check)
{
    char *message = check->for_capture(&(struct diagnostics_input){capture, diagnostics});
    for (guint i = 0; message && i < MAX(capture->processes->len, 1); i++)
        note_affected(diagnostics, check, capture->processes->len ? capture->processes->pdata[i] : NULL);
    add(diagnostics, check->level, message);
}

/* A warning is given for the first few processes, with a count of the rest. A note is given only for the first. */
static void run_process_check(struct diagnostics *diagnostics, const struct capture *capture,
                              const struct diagnostics_check *check)
{
    unsigned count = 0;
    EACH_POINTER (struct process, process, capture->processes) {
        g_autofree char *message = check->for_process(process);
        if (message)
            note_affected(diagnostics, check, process);
        if (message && count++ < (is_note(check->level) ? 1 : DIAGNOSTICS_MAX_LISTED))
            add(diagnostics, check->level, g_strdup_printf("%s (pid %u): %s", process->name, process->pid, message));
    }
    if (!is_note(check->level) && count > DIAGNOSTICS_MAX_LISTED)
        add(diagnostics, check->level,
            g_strdup_printf("and likewise %u more processes", count - DIAGNOSTICS_MAX_LISTED));
}

static bool can_run(const struct diagnostics_check *check, const struct capture *capture, bool was_replayed)
{
    return was_replayed || check->needs == DIAGNOSTICS_NEEDS_HEADERS ||
           (check->needs == DIAGNOSTICS_NEEDS_TOTALS && capture->threads->len == 0);
}

void diagnostics_gather(struct diagnostics *diagnostics, const struct capture *capture, bool was_replayed)
{
    static const struct diagnostics_check *const tables[] = {
        diagnostics_capture_checks, diagnostics_process_checks, diagnostics_heap_checks, diagnostics_launch_checks,
        diagnostics_option_checks,  diagnostics_patch_checks,   diagnostics_event_checks};
    diagnostics->has_samples |= capture->totals.samples > 0;
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        for (const struct diagnostics_check *check = tables[i]; check->for_capture || check->for_process; check++) {
            if (!can_run(check, capture, was_replayed))
                continue;
            if (check->for_capture)
                run_capture_check(diagnostics, capture, check);
            else
                run_process_check(diagnostics, capture, check);
        }
    }
    EACH_POINTER (const char, name, capture->muted_names)
        if (!g_ptr_array_find(diagnostics->muted, name, NULL))
            g_ptr_array_add(diagnostics->muted, (void *)name);
}

void diagnostics_gather_all(struct diagnostics *diagnostics, const GPtrArray *captures)
{
    EACH_POINTER (struct capture, capture, captures) {
        guint known = diagnostics->warnings->len;
        if (captures->len > 1)
            g_ptr_array_set_size(diagnostics->notes, 0); /* each capture's would be the same */
        diagnostics_gather(diagnostics, capture, true);
        for (guint i = known; i < diagnostics->warnings->len && captures->len > 1; i++) {
            g_autofree char *message = diagnostics->warnings->pdata[i];
            diagnostics->warnings->pdata[i] =
                g_strconcat(intern_printable(text_of(capture->path)), ": ", message, NULL);
        }
    }
}

void diagnostics_gather_names(struct diagnostics *diagnostics, const struct names *names)
{
    names_list_errors(names, diagnostics->warnings);
}
