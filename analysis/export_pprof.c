#include "analysis/export.h"

#include "format/pprof_writer.h"

static void add_cell(struct pprof_writer *writer, const struct cell *cell, const struct folding *folding)
{
    const struct tally *allocated = &cell->metrics[METRIC_ALLOCATED];
    const struct tally *live = &cell->metrics[METRIC_LIVE];
    if (allocated->samples == 0)
        return;
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct pprof_frame));
    struct frame_cursor cursor = site_of(cell->stack, folding);
    for (const struct source_frame *frame; (frame = frame_cursor_next(&cursor));)
        g_array_append_val(frames, ((struct pprof_frame){frame->function, frame->file, frame->line}));
    const struct group *group = cell->group;
    pprof_add_sample(writer, &(struct pprof_sample){{allocated->count.estimate, allocated->bytes.estimate,
                                                     live->count.estimate, live->bytes.estimate},
                                                    frames,
                                                    group->type,
                                                    group->thread,
                                                    group->process,
                                                    group->size});
}

void export_pprof(const struct export_job *job)
{
    struct heap_profile *profile = heap_profile_new(&job->query, BY_LABELS, true);
    EACH_POINTER (struct capture, capture, job->captures)
        heap_profile_add(profile, capture, job->names);
    findings_gather_all(job->findings, job->captures);

    struct pprof_writer *writer = pprof_start();
    PAIR_MAP_EACH (entry, &profile->heaps[0].cells)
        add_cell(writer, entry->value, &job->query.folding);
    if (profile->coarseness.is_sampled)
        pprof_add_comment(writer, "The figures are estimates from samples.");
    EACH_POINTER (const char, warning, job->findings->warnings)
        pprof_add_comment(writer, warning);
    const struct capture *last = job->captures->pdata[job->captures->len - 1];
    pprof_finish(writer, job->output, last->manifest.start_wall_ns + profile->shown.from_ns,
                 profile->shown.to_ns - profile->shown.from_ns, MAX(profile->coarseness.mean_bytes, 1));
    heap_profile_free(profile);
}
