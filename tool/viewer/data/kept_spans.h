/* The spans that a page shows: all of them or, past a limit, the longest. No call is longer than its caller, so
 * what is kept still nests. */
#pragma once

#include "tool/export/timeline.h"

struct kept_span {
    uint64_t begin_ns, end_ns;
    uint32_t label_id;
    uint8_t how; /* enum span_end */
    bool is_resumed;
    uint16_t follow_id; /* see followed_calls.h; 0 if it is not followed */
    char *text;         /* NULL, or its args; under OTHER_SPANS_ID, its name and a newline come first */
};

struct kept_thread {
    GPtrArray *levels; /* by depth, each a GArray of struct kept_span in order of time; or NULL */
    uint32_t depth;
};

struct kept_spans {
    struct kept_thread *threads; /* by index */
    guint thread_count;
    GPtrArray *labels; /* by id, with gaps */
    struct window window;
    uint64_t seen, count, limit;
    uint64_t shortest_ns; /* spans shorter than this are left out */
};

/* Keeps the spans that reach into the window, with their whole lengths. */
void kept_spans_gather(struct kept_spans *spans, const struct timeline *timeline, struct window window, uint64_t limit);
void kept_spans_reduce(struct kept_spans *spans, uint64_t limit);
void kept_spans_clear(struct kept_spans *spans);
