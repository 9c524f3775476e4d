/* Sorts samples into the rows of a report, and leaves out those that the query's filters do not want. */
#pragma once

#include "tool/replay/query.h"
#include "tool/replay/replay.h"

enum grouping {
    BY_SITE,
    BY_STACK,
    BY_TYPE,
    BY_SIZE,
    BY_THREAD,
    BY_PROCESS,
    BY_FUNCTION, /* the site without its line or offset, which is the same from build to build */
    BY_SITE_AND_TYPE,
    BY_LABELS, /* type, size, and the names of the thread and process */
};

/* A type that was seen in a group, and how it is known. */
struct observed_type {
    const char *type;     /* NULL if unknown. Node[12] becomes Node[] once the same call makes another length */
    const char *evidence; /* NULL if unknown */
    struct group *group;
};

struct group {
    const char *name;
    struct frame_cursor site; /* of its first sample, where the grouping has to do with stacks */
    const char *file;         /* "" if none */
    uint32_t line;
    const char *type, *thread, *process; /* where the grouping has to do with them */
    uint64_t size;
    GPtrArray *observed_types; /* by site, stack and type; otherwise NULL */
    struct group *row;         /* see group_row */
};

/* The group that it is shown as part of, once all samples are placed. Only then is it known whether the arrays of one
 * call all have one length. */
static inline const struct group *group_row(const struct group *group)
{
    return group->row ? group->row : group;
}

/* Groups last as long as this, and are shared by all the captures that it is used on. */
struct grouper *grouper_new(const struct query *query, enum grouping grouping);
void grouper_free(struct grouper *grouper);

/* Call before each capture's first sample. */
void grouper_start_capture(struct grouper *grouper, const struct capture *capture);

/* NULL if the filters leave the sample out. The window is not one of them. */
const struct group *grouper_place(struct grouper *grouper, const struct sample *sample);

bool query_wants_thread(const struct query *query, const struct recorded_thread *thread);
