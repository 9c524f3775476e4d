/* Produces a timeline's events for the exports, clipped to a window. They come from a capture, with inferred spans if
 * it has no traced ones, or from another tool's trace, with a capture's allocations added. A mark is a sampled
 * allocation shown on the timeline. */
#pragma once

#include "tool/replay/query.h"
#include "tool/replay/replay.h"

/* Every member except `heap` must be set. Spans are balanced and in order within a thread. */
struct timeline_visitor {
    void *context;
    void (*begin)(void *context, const struct recorded_thread *thread, const struct span *span);
    void (*end)(void *context, const struct recorded_thread *thread, const struct span *span, uint64_t time_ns,
                enum span_end how);
    void (*mark)(void *context, const struct recorded_thread *thread, const struct sample *sample);
    void (*end_thread)(void *context, struct recorded_thread *thread);
    /* A block is allocated (1) or freed (-1) in the process of `thread`. Called in order of time, and not clipped to
     * the window. */
    void (*heap)(void *context, const struct recorded_thread *thread, const struct sample *sample, int direction,
                 uint64_t time_ns);
};

/* Does nothing with any event. */
extern const struct timeline_visitor timeline_null_visitor;

struct timeline {
    struct capture *capture; /* NULL if only another tool's file is played */
    struct merge *merge;     /* or NULL */
    struct names *names;
    struct window window;
    bool infers_spans;
    const bool *plain_threads; /* by index: threads without inferred spans, whose marks stay in time order; or NULL */
    bool ignores_frees;        /* see struct visitor; there must be no `heap` callback */
    bool shows_waits;          /* as spans of LABEL_WAIT */
};

/* An array of struct recorded_thread, by index. Playing the timeline sets their `has_events` and `end_ns`. */
GPtrArray *timeline_threads(const struct timeline *timeline);

/* Whether some thread may get inferred spans. */
bool timeline_may_infer(const struct timeline *timeline);

void timeline_play(const struct timeline *timeline, const struct timeline_visitor *visitor);
/* The same, but faster: most calls go to `whole_calls`, with the visitor's context, and not to `begin` and `end`. */
void timeline_play_in_runs(const struct timeline *timeline, const struct timeline_visitor *visitor,
                           whole_calls_visit *whole_calls);
