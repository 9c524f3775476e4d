/* Groups samples into the rows of a report, and leaves out those that fail the query's filters. */
#pragma once

#include "tool/report/sample_filter.h"

enum grouping {
    BY_SITE,
    BY_STACK,
    BY_TYPE,
    BY_SIZE,
    BY_THREAD,
    BY_PROCESS,
    BY_HOLDER,   /* see grouper_holder */
    BY_FUNCTION, /* the site without its line or offset, which is the same from build to build */
    BY_SITE_AND_TYPE,
    BY_LABELS,         /* type, size, and the names of the thread and process */
    BY_FUNCTION_STACK, /* the stack without its lines or offsets */
};

/* A type that was seen in a group, and how it is known. */
struct observed_type {
    const char *type;     /* NULL if unknown. Node[12] becomes Node[] once the same call makes another length */
    const char *evidence; /* NULL if unknown */
    struct group *group;
};

struct group {
    const char *name;
    struct frame_cursor site; /* of its first sample, when grouping by site, stack or function */
    uint32_t frame_count;     /* how many frames from `site` on are its stack; 0 unless grouping by stack */
    bool has_chosen_depth;    /* --depth decided that number */
    const char *file;         /* "" if none */
    uint32_t line;
    const char *type, *thread, *process; /* set if the grouping uses them */
    uint64_t size;
    GPtrArray *observed_types; /* when grouping by site, stack or type; otherwise NULL */
    GPtrArray *callers;        /* if the site has no name, those of its nearest named callers; otherwise NULL */
    struct group *row;         /* see group_row */
};

/* The group whose row shows this group. Call it after all the samples are placed: only then is it known whether the
 * arrays from one call site all have the same length. */
static inline const struct group *group_row(const struct group *group)
{
    return group->row ? group->row : group;
}

/* Groups live as long as the grouper, and are shared by all the captures that it is used on. */
struct grouper *grouper_new(const struct query *query, enum grouping grouping);
void grouper_free(struct grouper *grouper);

/* Call before each capture's first sample. */
void grouper_start_capture(struct grouper *grouper, const struct capture *capture);

/* Returns the sample's type within its group, or NULL if the filters leave it out. The window is not applied. A group
 * that lists no types has one such entry for all its samples. */
const struct observed_type *grouper_observe(struct grouper *grouper, const struct sample *sample);

/* Under BY_HOLDER, grouper_observe only applies the filters, and this gives the group. `holder` is interned. */
const struct observed_type *grouper_holder(struct grouper *grouper, const char *holder);

/* For a sample that the filters leave out. Returns NULL if it is plainly not what the query asks about. */
const struct observed_type *grouper_explain(struct grouper *grouper, const struct sample *sample,
                                            enum exclusion *exclusion);

const struct sample_filter *grouper_filter(const struct grouper *grouper);

/* Like grouper_observe, for a caller that needs only the group. */
static inline const struct group *grouper_place(struct grouper *grouper, const struct sample *sample)
{
    const struct observed_type *observed = grouper_observe(grouper, sample);
    return observed ? observed->group : NULL;
}
