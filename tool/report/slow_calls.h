/* Finds the slowest calls of one function, and compares the slowest with the median call. Takes two replays. */
#pragma once

#include "tool/report/call_usages.h"
#include "tool/report/groups.h"

struct slow_call {
    struct finished_call call; /* its label may have been freed: use `name` */
    const char *name;
    uint64_t index; /* among the function's calls in the capture, dropped ones included, in order of start */
    bool has_index; /* false if it is unknown how many calls --keep-slow dropped before it */
    struct time_spent spent;
};

/* Index 0 of each pair is the worst call's figure, and 1 the median call's. */
struct callee_contrast {
    const char *name;
    uint64_t calls[2], total_ns[2], self_ns[2];
};

struct site_contrast {
    const struct group *group;
    struct tally allocated[2];
};

struct slow_calls {
    const char *name;                   /* of the slowest call, or else of a dropped one; NULL if there is neither */
    uint64_t call_count, dropped_count; /* the first includes the second: the calls that --keep-slow dropped */
    uint64_t median_ns, max_ns;
    GArray *slowest;              /* of struct slow_call, slowest first */
    struct slow_call median;      /* or the nearest to it whose records were kept; its name is NULL if none was */
    GArray *callees, *sites;      /* sorted by how far the worst call exceeds the median, in self time or bytes */
    struct call_profile *profile; /* of the whole capture */
    struct grouper *grouper;
};

/* `limit` 0 keeps every call. */
void slow_calls_find(struct slow_calls *found, struct capture *capture, struct names *names, const struct query *query,
                     const char *pattern, uint64_t limit);
void slow_calls_clear(struct slow_calls *found);
