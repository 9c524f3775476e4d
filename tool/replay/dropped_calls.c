#include "tool/replay/dropped_calls.h"

#include "format/histogram.h"
#include "tool/capture/clock_map.h"
#include "tool/capture/process.h"

/* Returns the buckets, or NULL if the block is not a well-formed note. */
static const uint8_t *read_note(const struct block_entry *block, struct dropped_calls_note *note)
{
    if (block->header.kind != BLOCK_DROPPED_CALLS || block->header.length < sizeof *note)
        return NULL;
    memcpy(note, block->payload, sizeof *note);
    uint64_t size = sizeof *note + (uint64_t)note->bucket_count * sizeof(struct duration_bucket) + note->name_length;
    bool is_valid = size <= block->header.length &&
                    (note->first_ticks | note->last_ticks | note->total_ticks | note->max_ticks) < MAX_CLOCK_VALUE;
    return is_valid ? block->payload + sizeof *note : NULL;
}

static struct duration_bucket bucket_at(const uint8_t *buckets, uint32_t index)
{
    struct duration_bucket bucket;
    memcpy(&bucket, buckets + index * sizeof bucket, sizeof bucket);
    return bucket;
}

static uint64_t scale(double ticks, double ns_per_tick)
{
    return (uint64_t)MIN(ticks * ns_per_tick + 0.5, (double)MAX_CLOCK_VALUE);
}

static const struct label *label_of(const struct process *process, struct names *names,
                                    const struct dropped_calls_note *note, const uint8_t *buckets, uint64_t time_ns)
{
    struct text name = {(const char *)buckets + note->bucket_count * sizeof(struct duration_bucket), note->name_length};
    if (!note->function)
        return names_span_label(names, LABEL_SPAN, name);
    const struct recorded_module *module = process_find_module(process, note->function, time_ns);
    return names_function_label(names, names_location(names, module, note->function, true));
}

static void list_process(const struct process *process, struct names *names, GArray *list)
{
    g_autoptr(GHashTable) threads = g_hash_table_new(NULL, NULL);
    EACH_POINTER (struct recorded_thread, thread, process->threads)
        g_hash_table_insert(threads, GUINT_TO_POINTER(thread->stream), thread);
    struct clock_segment clock = {0};
    EACH_BLOCK (block, process) {
        struct dropped_calls_note note;
        struct dropped_calls dropped = {.buckets = read_note(block, &note)};
        if (!dropped.buckets || note.last_ticks < process->cut.end.ticks)
            continue;
        uint64_t last_ticks = MAX(note.first_ticks, note.last_ticks);
        uint64_t first_ns = clock_map_ns(process->clock, &clock, note.first_ticks);
        uint64_t last_ns = MAX(first_ns, clock_map_ns(process->clock, &clock, last_ticks));
        uint64_t end_ns = MAX(first_ns, clock_map_ns(process->clock, &clock, last_ticks + note.max_ticks));
        dropped.thread = g_hash_table_lookup(threads, GUINT_TO_POINTER(block->header.stream));
        dropped.label = label_of(process, names, &note, dropped.buckets, last_ns);
        dropped.first_ns = capture_time(process->capture, first_ns);
        dropped.last_ns = capture_time(process->capture, last_ns);
        dropped.ns_per_tick =
            (double)(end_ns - first_ns) / (double)MAX(last_ticks + note.max_ticks - note.first_ticks, 1);
        dropped.calls = MIN(note.calls, MAX_CLOCK_VALUE);
        dropped.total_ns = scale((double)note.total_ticks, dropped.ns_per_tick);
        dropped.max_ns = scale((double)note.max_ticks, dropped.ns_per_tick);
        dropped.bucket_count = note.bucket_count;
        if (dropped.thread && dropped.label)
            g_array_append_val(list, dropped);
    }
}

GArray *dropped_calls_list(const struct capture *capture, struct names *names)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(struct dropped_calls));
    EACH_POINTER (struct process, process, capture->processes)
        if (process->file.header.filter.slow_ns)
            list_process(process, names, list);
    return list;
}

uint32_t dropped_calls_bucket(const struct dropped_calls *dropped, uint32_t index, uint64_t *duration_ns)
{
    struct duration_bucket bucket = bucket_at(dropped->buckets, index);
    uint32_t at = MIN(bucket.index, histogram_bucket(MAX_CLOCK_VALUE));
    double middle = ((double)histogram_floor(at) + (double)(histogram_floor(at + 1) - 1)) / 2;
    *duration_ns = MIN(scale(middle, dropped->ns_per_tick), dropped->max_ns);
    return bucket.count;
}

uint64_t dropped_calls_missing(const struct process *process)
{
    const struct image_header *header = &process->file.header;
    /* A ring drops the notes with the rest. */
    if (!header->filter.slow_ns || process->cut.end.ticks)
        return 0;
    uint64_t known = header->kept_calls;
    EACH_BLOCK (block, process) {
        struct dropped_calls_note note;
        const uint8_t *buckets = read_note(block, &note);
        for (uint32_t i = 0; buckets && i < note.bucket_count; i++)
            known += bucket_at(buckets, i).count;
    }
    return header->watched_calls > known ? header->watched_calls - known : 0;
}

GArray *dropped_calls_examples(const struct recorded_thread *thread)
{
    GArray *examples = NULL;
    if (!thread->process->file.header.filter.slow_ns)
        return NULL;
    EACH_BLOCK (block, thread->process) {
        struct dropped_calls_note note;
        if (block->header.stream != thread->stream || !read_note(block, &note) || !note.example_ticks)
            continue;
        examples = examples ? examples : g_array_new(FALSE, FALSE, sizeof(uint64_t));
        g_array_append_val(examples, note.example_ticks);
    }
    return examples;
}
