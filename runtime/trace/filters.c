#include "runtime/trace/filters.h"

#include "backtrace/modules.h"
#include "runtime/trace/mute.h"
#include "runtime/trace/open_spans.h"
#include "runtime/trace/selection.h"
#include "runtime/trace/watch.h"
#include "settings/patterns.h"

struct filters filters;

static bool is_any(struct code_entry *entry)
{
    (void)entry;
    return true;
}

void filters_start(const struct call_filter *wanted)
{
    /* A later recording of the same process may have other names. */
    if (filters.are_on && (strcmp(wanted->watched, filters.wanted.watched) != 0 ||
                           strcmp(wanted->skipped, filters.wanted.skipped) != 0)) {
        code_table_sweep(&filters.functions, is_any);
        selection_forget();
    }
    filters.wanted = *wanted;
    filters.are_on = call_filter_is_on(wanted);
}

static bool is_unloaded(struct code_entry *entry)
{
    struct os_object object;
    return !os_find_object(entry->address, &object);
}

void filters_forget_unloaded(void)
{
    code_table_sweep(&filters.functions, is_unloaded);
    mute_forget_sites(is_unloaded);
}

static struct traced_function *meet(uintptr_t address)
{
    struct traced_function *known = filters_find(address);
    if (known)
        return known;
    struct traced_function model = {.entry.address = address, .flags = selection_flags(address)};
    return code_table_add(&filters.functions, &model.entry, sizeof model);
}

bool filters_admit(struct thread *thread, struct open_span *span, struct text name)
{
    uint32_t flags = 0;
    if (span->kind == OPEN_CALL) {
        span->filtering.function = meet(span->id);
        flags = span->filtering.function ? span->filtering.function->flags : selection_flags(span->id);
    } else {
        flags |= patterns_match(filters.wanted.skipped, name) ? FUNCTION_SKIPPED : 0;
        flags |= filters_are_waiting(thread) && patterns_match(filters.wanted.watched, name) ? FUNCTION_WATCHED : 0;
    }
    if (flags & FUNCTION_SKIPPED)
        image_note_condition(CONDITION_HAS_SKIPPED);
    filters_end_muted(thread);
    return !(flags & FUNCTION_UNTRACED) && !filters_are_full(thread) &&
           (!filters_are_waiting(thread) || (flags & FUNCTION_WATCHED));
}

void filters_end_muted(struct thread *thread)
{
    while (thread->top > thread->spans && filters_leave_out(thread->top->filtering.function))
        open_spans_end(thread, thread->top, SPAN_UNWOUND, 0);
}

void filters_note_begin(struct thread *thread, struct open_span *span, uint64_t ticks, bool is_resumed)
{
    struct span_filtering *filtering = &span->filtering;
    filtering->start_ticks = ticks;
    filtering->before = stream_mark(&thread->calls);
    filtering->is_resumed = is_resumed;
    filtering->may_rewind = !is_resumed;
    filtering->is_watched = span->kind != OPEN_FIBER && filters_are_waiting(thread);
    if (filtering->is_watched)
        watch_begin(thread, ticks);
}

bool filters_note_end(struct thread *thread, struct open_span *span, enum span_end how, uint64_t ticks)
{
    const struct span_filtering *filtering = &span->filtering;
    uint64_t duration = ticks > filtering->start_ticks ? ticks - filtering->start_ticks : 0;
    if (filters.wanted.mutes && filtering->function && how == SPAN_RETURNED && !filtering->is_resumed)
        mute_count_call(filtering->function, filtering->start_ticks, duration);
    if (filtering->is_watched && watch_end(thread, ticks))
        return true;
    /* Taking back one of the spans above would take this end with it. */
    for (struct open_span *above = thread->top; above > span; above--) {
        above->filtering.may_rewind = false;
        if (above->filtering.is_watched)
            watch_keep(thread);
    }
    return span == thread->top && filtering->may_rewind && how != SPAN_SUSPENDED &&
           filtering->before.sequence == thread->calls.buffer.header->sequence &&
           duration < image_ticks_in(filters.wanted.min_duration_ns);
}
