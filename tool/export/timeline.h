/* The events of a timeline, as the exports want them: a capture's, with spans inferred where it has none; or
 * another tool's, with a capture's allocations put in; and cut to a window. */
#pragma once

#include "tool/replay/query.h"
#include "tool/replay/replay.h"

/* Any member but `heap` must be set. Spans are balanced and in order within a thread. */
struct timeline_visitor {
    void *context;
    void (*begin)(void *context, const struct recorded_thread *thread, const struct span *span);
    void (*end)(void *context, const struct recorded_thread *thread, const struct span *span, uint64_t time_ns,
                enum span_end how);
    void (*mark)(void *context, const struct recorded_thread *thread, const struct sample *sample);
    void (*end_thread)(void *context, struct recorded_thread *thread);
    /* A block comes (1) or goes (-1) in the process of `thread`. In order of time, and not cut to the window. */
    void (*heap)(void *context, const struct recorded_thread *thread, const struct sample *sample, int direction,
                 uint64_t time_ns);
};

/* Does nothing with any event. */
extern const struct timeline_visitor timeline_ignorer;

struct timeline {
    struct capture *capture; /* NULL if only another tool's file is played */
    struct merge *merge;     /* or NULL */
    struct names *names;
    struct window window;
    bool infers_spans;
    const bool *plain_threads; /* by index: get no inferred spans, and so keep their marks in order of time; or NULL */
};

/* Of struct recorded_thread, by index. A play sets their `has_events` and `end_ns`. */
GPtrArray *timeline_threads(const struct timeline *timeline);

void timeline_play(const struct timeline *timeline, const struct timeline_visitor *visitor);
/* The same, but faster: most calls go to `whole_calls`, with the visitor's context, and not to `begin` and `end`. */
void timeline_play_in_runs(const struct timeline *timeline, const struct timeline_visitor *visitor,
                           whole_calls_visit *whole_calls);
