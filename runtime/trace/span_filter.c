#include "runtime/trace/span_filter.h"

#include "runtime/output/timebase.h"
#include "runtime/trace/mute.h"
#include "runtime/trace/stream.h"
#include "runtime/trace/watch.h"

void span_filter_begin(struct thread *thread, struct open_span *span, uint64_t ticks, bool is_resumed)
{
    struct span_filtering *filtering = &span->filtering;
    filtering->start_ticks = ticks;
    filtering->before = stream_mark(&thread->calls);
    filtering->is_resumed = is_resumed;
    filtering->may_rewind = !is_resumed;
    filtering->is_watched = span->kind != OPEN_FIBER && filters_await_watched(thread);
    if (filtering->is_watched)
        watch_begin(thread, ticks);
}

bool span_filter_end(struct thread *thread, struct open_span *span, enum span_end how, uint64_t ticks)
{
    const struct span_filtering *filtering = &span->filtering;
    uint64_t duration = ticks > filtering->start_ticks ? ticks - filtering->start_ticks : 0;
    if (filters.wanted.mutes && filtering->function && how == SPAN_RETURNED && !filtering->is_resumed)
        mute_count_call(filtering->function, filtering->start_ticks, duration);
    if (filtering->is_watched && watch_end(thread, span, how, ticks))
        return true;
    /* The spans above can no longer be removed, since that would remove this end record too. */
    for (struct open_span *above = thread->top; above > span; above--) {
        above->filtering.may_rewind = false;
        if (above->filtering.is_watched)
            watch_keep(thread);
    }
    return span == thread->top && filtering->may_rewind && how != SPAN_SUSPENDED &&
           filtering->before.sequence == thread->calls.buffer.header->sequence &&
           duration < timebase_ticks_in(filters.wanted.min_duration_ns);
}
