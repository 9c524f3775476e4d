/* The calls for which a page says whether they computed, waited or took page faults: the longest of all, and the
 * longest of each function. */
#pragma once

#include "tool/report/call_usages.h"
#include "tool/viewer/data/kept_spans.h"

struct followed_calls {
    struct call_usages *usages; /* feed it a replay, and then finish it */
    struct time_spent *spent;   /* by a span's `follow_id`; free it with g_free */
};

/* Sets the chosen spans' `follow_id`. It chooses about `limit` of the longest. */
struct followed_calls follow_calls(struct kept_spans *spans, const struct capture *capture, uint64_t limit);
