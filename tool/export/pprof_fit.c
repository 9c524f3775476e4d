#include "tool/export/pprof_fit.h"

#include "tool/capture/formatting.h"
#include "tool/export/pprof_merge.h"

enum {
    /* Pyroscope takes 16,000 samples and 4 MiB before compression. This leaves room for the comments. */
    MAX_SIZE = (4 << 20) - (64 << 10),
    SIZE_PER_SAMPLE = MAX_SIZE / 16000,
    MAX_ARRAY_LENGTHS = 16,
    MAX_LABEL_VALUES = 500,
};

static void write_row(struct pprof_writer *writer, const struct pprof_row *row)
{
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct pprof_frame));
    guint depth = row->keeps == KEEPS_STACK ? G_MAXUINT : row->keeps == KEEPS_SITE;
    struct frame_cursor cursor = row->site;
    for (const struct source_frame *frame; frames->len < depth && (frame = frame_cursor_next(&cursor));)
        g_array_append_val(frames, ((struct pprof_frame){frame->function, frame->file, frame->line}));
    if (row->keeps != KEEPS_STACK)
        g_array_append_val(frames, ((struct pprof_frame){depth ? "[merged callers]" : "[merged sites]", "", 0}));
    pprof_add_sample(writer,
                     &(struct pprof_sample){row->values, frames, row->type, row->thread, row->process, row->size});
}

static struct pprof_writer *write_if_fits(GArray *rows, uint64_t max_samples)
{
    if (rows->len > max_samples)
        return NULL;
    uint64_t max_size = MAX(MAX_SIZE, max_samples * SIZE_PER_SAMPLE);
    struct pprof_writer *writer = pprof_start();
    EACH_ROW (row, rows) {
        write_row(writer, row);
        if (pprof_size(writer) > max_size) {
            pprof_discard(writer);
            return NULL;
        }
    }
    return writer;
}

G_GNUC_PRINTF(2, 3) static void describe(GString *merged, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(g_string_append(merged, merged->len ? "; " : ""), format, arguments);
    va_end(arguments);
}

static void limit_labels(GArray *rows, GString *merged)
{
    static const struct {
        size_t offset;
        const char *name;
    } labels[] = {{offsetof(struct pprof_row, type), "type"},
                  {offsetof(struct pprof_row, thread), "thread"},
                  {offsetof(struct pprof_row, process), "process"}};
    unsigned count = pprof_limit_array_lengths(rows, MAX_ARRAY_LENGTHS);
    if (count)
        describe(merged, "the lengths in %s array types, such as T[12] into T[]", format_count(count).text);
    pprof_sort_rows(rows);
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++)
        if ((count = pprof_limit_label(rows, labels[i].offset, MAX_LABEL_VALUES)))
            describe(merged, "%s minor values of the label %s", format_count(count).text, labels[i].name);
    pprof_merge_rows(rows, MERGE_EQUAL);
}

/* Of the rows that keep `detail`, all but the largest `count` lose it. Returns their share of the allocated bytes. */
static double lose_detail(GArray *rows, unsigned detail, uint64_t count)
{
    double lost = 0, total = 0;
    uint64_t seen = 0;
    pprof_sort_rows(rows);
    EACH_ROW (row, rows) {
        total += row->values[PPROF_ALLOC_SPACE];
        if (row->keeps == detail && seen++ >= count) {
            row->keeps++;
            lost += row->values[PPROF_ALLOC_SPACE];
        }
    }
    pprof_merge_rows(rows, MERGE_THREADS);
    return total > 0 ? lost / total : 0;
}

/* Whole stacks take most of the space, so they go first. With none of either, one short row is left, which fits. */
static struct pprof_writer *merge_small_rows(GArray *all_rows, uint64_t max_samples, GString *merged)
{
    uint64_t stacks = MIN(max_samples, all_rows->len), sites = 0;
    for (uint64_t few = stacks / 64;; sites = sites * 3 / 4) {
        sites = stacks >= few && stacks > 0 ? max_samples - stacks * 3 / 4 - 1 : sites;
        stacks = stacks * 3 / 4;
        g_autoptr(GArray) rows = g_array_copy(all_rows);
        double stacks_share = lose_detail(rows, KEEPS_STACK, stacks);
        double sites_share = lose_detail(rows, KEEPS_SITE, sites);
        struct pprof_writer *writer = write_if_fits(rows, max_samples);
        if (!writer)
            continue;
        describe(merged, "the callers of the %s smallest stacks, with %.2g%% of the allocated bytes",
                 format_count((double)(all_rows->len - stacks)).text, 100 * stacks_share);
        if (sites_share > 0)
            describe(merged, "the smallest sites, with %.2g%%", 100 * sites_share);
        return writer;
    }
}

struct pprof_writer *pprof_fit(GArray *rows, uint64_t max_samples, GString *merged)
{
    struct pprof_writer *writer = NULL;
    if (max_samples == 0) {
        writer = pprof_start();
        EACH_ROW (row, rows)
            write_row(writer, row);
        return writer;
    }
    max_samples = MIN(max_samples, G_MAXUINT);
    limit_labels(rows, merged);
    writer = write_if_fits(rows, max_samples);
    if (!writer && pprof_merge_rows(rows, MERGE_SIZES)) {
        describe(merged, "the sizes that one stack allocated");
        writer = write_if_fits(rows, max_samples);
    }
    if (!writer && pprof_merge_rows(rows, MERGE_THREADS)) {
        describe(merged, "the threads and processes that had the same stack");
        writer = write_if_fits(rows, max_samples);
    }
    return writer ? writer : merge_small_rows(rows, max_samples, merged);
}
