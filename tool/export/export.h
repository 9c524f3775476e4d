/* The exports. Each replays its input, writes to the output, and adds a diagnostic for anything that it left out. */
#pragma once

#include "tool/export/output.h"
#include "tool/export/timeline.h"
#include "tool/report/diagnostics.h"
#include "tool/report/heap_profile.h"

struct export_job {
    GPtrArray *captures; /* a timeline takes one, or none if it only converts another tool's file */
    struct merge *merge; /* for the timelines; or NULL */
    struct names *names;
    struct query query;
    enum metric metric; /* for folded stacks; METRIC_LOST also narrows pprof and CSV */
    uint64_t max_spall_size;
    bool infers_spans;
    struct diagnostics *diagnostics; /* the export also adds the captures' diagnostics */
    struct output *output;
    uint64_t max_depth;   /* of a Chrome trace's spans; 0 for no limit */
    uint64_t max_samples; /* of a pprof profile; 0 for no limit */
};

void export_spall(const struct export_job *job);
void export_spall_native(const struct export_job *job);
void export_chrome(const struct export_job *job);
void export_pprof(const struct export_job *job);
void export_folded(const struct export_job *job);
void export_csv(const struct export_job *job);

/* NULL unless the export is of the lost blocks. */
static inline struct leak_results *export_leak_results(const struct export_job *job, struct capture *capture)
{
    return job->metric == METRIC_LOST ? leak_results_new(capture, job->names, &job->query, false) : NULL;
}

static inline struct timeline export_timeline(const struct export_job *job)
{
    return (struct timeline){job->captures->len ? job->captures->pdata[0] : NULL, job->merge, job->names,
                             job->query.window, .infers_spans = job->infers_spans};
}
