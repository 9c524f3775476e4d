#include "runtime/trace/filters.h"

#include "backtrace/modules.h"
#include "format/checksum.h"
#include "runtime/output/timebase.h"
#include "runtime/trace/mute.h"
#include "runtime/trace/open_spans.h"
#include "runtime/trace/selection.h"
#include "settings/patterns.h"

void filters_start(const struct call_filter *wanted, const char *never_muted)
{
    static uint64_t last_never_muted;
    filters.never_muted = wanted->mutes ? never_muted : "";
    uint64_t never_muted_hash = checksum(filters.never_muted, strlen(filters.never_muted), 0);
    /* A later recording of the same process may filter by other names. */
    if (filters.are_on &&
        (strcmp(wanted->watched, filters.wanted.watched) != 0 || strcmp(wanted->skipped, filters.wanted.skipped) != 0 ||
         never_muted_hash != last_never_muted)) {
        code_table_clear(&filters.functions);
        selection_forget();
    }
    last_never_muted = never_muted_hash;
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

static struct traced_function *find_or_add_function(uintptr_t address)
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
        span->filtering.function = find_or_add_function(span->id);
        flags = span->filtering.function ? span->filtering.function->flags : selection_flags(span->id);
    } else {
        flags |= patterns_match(filters.wanted.skipped, name) ? FUNCTION_SKIPPED : 0;
        flags |= filters_await_watched(thread) && patterns_match(filters.wanted.watched, name) ? FUNCTION_WATCHED : 0;
    }
    if (flags & FUNCTION_SKIPPED)
        image_note_condition(CONDITION_HAS_SKIPPED);
    filters_end_muted(thread);
    return !(flags & FUNCTION_UNTRACED) && !filters_at_max_depth(thread) &&
           (!filters_await_watched(thread) || (flags & FUNCTION_WATCHED));
}

void filters_end_muted(struct thread *thread)
{
    while (thread->top > thread->spans && filters_leave_out(thread->top->filtering.function))
        open_spans_end(thread, thread->top, SPAN_UNWOUND, 0);
}
