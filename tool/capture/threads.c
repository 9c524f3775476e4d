#include "tool/capture/threads.h"

#include "tool/capture/clock_map.h"
#include "tool/capture/formatting.h"
#include "tool/capture/process.h"
#include "tool/capture/record_reader.h"

static int compare_blocks(const void *first, const void *second)
{
    const struct block_header *a = &(*(const struct block_entry *const *)first)->header;
    const struct block_header *b = &(*(const struct block_entry *const *)second)->header;
    if (a->sequence != b->sequence)
        return a->sequence < b->sequence ? -1 : 1;
    return (a->kind == BLOCK_THREAD_BUFFER) - (b->kind == BLOCK_THREAD_BUFFER);
}

static int compare_streams(const void *first, const void *second)
{
    uint32_t a = (*(const struct recorded_thread *const *)first)->stream;
    uint32_t b = (*(const struct recorded_thread *const *)second)->stream;
    return (a > b) - (a < b);
}

struct recorded_thread *threads_find(const struct process *process, uint32_t stream)
{
    const struct recorded_thread *key = &(struct recorded_thread){.stream = stream};
    struct recorded_thread **found = process->threads->len
                                         ? bsearch((const void *)&key, (void *)process->threads->pdata,
                                                   process->threads->len, sizeof(void *), compare_streams)
                                         : NULL;
    return found ? *found : NULL;
}

static struct recorded_thread *find_or_add_thread(struct process *process, GHashTable *by_stream, uint32_t stream,
                                                  uint32_t tid)
{
    struct recorded_thread *thread = g_hash_table_lookup(by_stream, GUINT_TO_POINTER(stream));
    if (!thread) {
        thread = g_new(struct recorded_thread, 1);
        *thread = (struct recorded_thread){.process = process,
                                           .stream = stream,
                                           .tid = tid,
                                           .name = "",
                                           .chunks = g_ptr_array_new(),
                                           .sample_chunks = g_ptr_array_new()};
        g_hash_table_insert(by_stream, GUINT_TO_POINTER(stream), thread);
        g_ptr_array_add(process->threads, thread);
    }
    return thread;
}

static bool belongs_after(const struct process *process, const GPtrArray *stream, const struct block_header *header)
{
    const struct block_entry *last = stream->len ? stream->pdata[stream->len - 1] : NULL;
    if (last && last->header.sequence == header->sequence)
        return false; /* the thread buffer that this chunk was written from */
    if (header->kind != BLOCK_THREAD_BUFFER || !process->is_in_use)
        return true;
    /* Under --keep-slow the chunks before a buffer may not be written yet, so sequence numbers can have gaps. The
     * buffer may also have been rewound since it was read. */
    if (process->file.header.filter.slow_ns && header->stream < SAMPLE_STREAM_BIT)
        return !last || header->base_ticks >= last->header.base_ticks;
    /* A running thread's buffer may be newer than the chunks that were read, which would leave a gap. */
    return last ? header->sequence == last->header.sequence + 1 : header->sequence == 0 || process->cut.end.ticks;
}

/* Under a ring, a thread's only remaining records may be its samples in the live list. */
static void add_owners_of_live_samples(struct process *process, GHashTable *by_stream)
{
    g_autofree struct record_reader *reader = NULL;
    EACH_BLOCK (block, process) {
        if (block->header.kind != BLOCK_LIVE)
            continue;
        reader = reader ? reader : g_malloc(sizeof *reader);
        record_reader_start(reader, block->payload, block->header.length, 0);
        for (struct record record; record_read(reader, &record);)
            if (record.kind == RECORD_ORIGIN)
                find_or_add_thread(process, by_stream, record.origin.stream, record.origin.thread_id);
    }
}

void threads_gather(struct process *process, GPtrArray *chunks, GHashTable *given_names)
{
    g_autoptr(GHashTable) by_stream = g_hash_table_new(NULL, NULL);
    struct clock_segment recent = {0};
    g_ptr_array_sort(chunks, compare_blocks);
    EACH_POINTER (struct block_entry, chunk, chunks) {
        const struct block_header *header = &chunk->header;
        struct recorded_thread *thread =
            find_or_add_thread(process, by_stream, header->stream % SAMPLE_STREAM_BIT, header->thread_id);
        GPtrArray *stream = header->stream < SAMPLE_STREAM_BIT ? thread->chunks : thread->sample_chunks;
        if (!belongs_after(process, stream, header))
            continue;
        if (stream->len == 0) {
            uint64_t start_ns = clock_map_ns(process->clock, &recent, header->base_ticks);
            thread->start_ns = thread->start_ns ? MIN(thread->start_ns, start_ns) : start_ns;
        }
        g_ptr_array_add(stream, chunk);
        thread->tid = header->thread_id;
        thread->handle = header->thread_handle;
    }
    add_owners_of_live_samples(process, by_stream);
    g_ptr_array_sort(process->threads, compare_streams);
    EACH_POINTER (struct recorded_thread, thread, process->threads) {
        const GPtrArray *stream = thread->chunks->len ? thread->chunks : thread->sample_chunks;
        const struct block_entry *last = stream->len ? stream->pdata[stream->len - 1] : NULL;
        const char *given = g_hash_table_lookup(given_names, GUINT_TO_POINTER(thread->stream));
        if (given || last)
            thread->name = given ? given : intern_field(last->header.thread_name, sizeof last->header.thread_name);
    }
}
