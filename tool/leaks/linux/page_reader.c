#include "tool/leaks/linux/page_reader.h"

#include <sys/uio.h>

#include "os/file.h"
#include "tool/process/memory.h"
#include "tool/symbols/ranges.h"

/* The buffer stays in the processor's cache between the read and the sifting. */
enum { BUFFER_SIZE = 256 << 10, MAX_READERS = 8, MIN_SHARE = 32 << 20 };

struct reader {
    pid_t pid;
    int memory;
    const GArray *ranges;
    uint64_t from, to; /* its share of all the ranges' bytes, laid end to end */
    struct memory_copy *part;
    _Atomic int64_t *words_left;
};

/* The copy must not push the system into killing the process that it is of. */
static int64_t most_words_to_keep(void)
{
    static const char field[] = "MemAvailable:";
    char text[4096];
    const char *found = os_read_text("/proc/meminfo", text, sizeof text) ? strstr(text, field) : NULL;
    return found ? g_ascii_strtoll(found + strlen(field), NULL, 10) * 1024 / 2 / WORD_SIZE : INT64_MAX;
}

/* process_vm_readv is faster, but cannot read protected pages. A page that cannot be read at all is skipped. */
static void read_range(const struct reader *reader, uint64_t *buffer, uint64_t start, uint64_t end)
{
    while (start < end && *reader->words_left >= 0) {
        size_t size = MIN(end - start, BUFFER_SIZE), words_before = reader->part->word_count;
        ssize_t count = process_vm_readv(reader->pid, &(struct iovec){buffer, size}, 1,
                                         &(struct iovec){(void *)(uintptr_t)start, size}, 1, 0);
        size = count > 0 ? (size_t)count : process_memory_read(reader->memory, start, buffer, size);
        if (memory_copy_add(reader->part, start, buffer, size / COPY_PAGE_SIZE))
            *reader->words_left -= (int64_t)(reader->part->word_count - words_before);
        else
            *reader->words_left = -1;
        start += MAX(size / COPY_PAGE_SIZE, 1) * COPY_PAGE_SIZE;
    }
}

static void *read_share(void *argument)
{
    const struct reader *reader = argument;
    g_autofree uint64_t *buffer = g_malloc(BUFFER_SIZE);
    uint64_t position = 0;
    EACH_ELEMENT (const struct range, range, reader->ranges) {
        uint64_t from = MAX(position, reader->from), to = MIN(position + range->end - range->start, reader->to);
        if (from < to)
            read_range(reader, buffer, range->start + from - position, range->start + to - position);
        position += range->end - range->start;
    }
    return NULL;
}

static struct memory_copy *add_part(struct process_copy *copy)
{
    struct memory_copy *part = memory_copy_new();
    EACH_MAPPING (mapping, copy)
        if (mapping->is_writable)
            memory_copy_declare(part, mapping->start, mapping->end);
    g_ptr_array_add(copy->parts, part);
    return part;
}

bool page_reader_run(struct process_copy *copy, int memory, const GArray *ranges)
{
    uint64_t total = 0;
    EACH_ELEMENT (const struct range, range, ranges)
        total += range->end - range->start;
    size_t count = 1;
    while (count < MIN(g_get_num_processors(), MAX_READERS) && (count + 1) * MIN_SHARE <= total)
        count++;
    uint64_t share = (total / count / COPY_PAGE_SIZE + 1) * COPY_PAGE_SIZE;
    _Atomic int64_t words_left = most_words_to_keep();
    struct reader readers[MAX_READERS];
    GThread *threads[MAX_READERS];
    for (size_t i = 0; i < count; i++) {
        readers[i] =
            (struct reader){copy->pid, memory, ranges, i * share, (i + 1) * share, add_part(copy), &words_left};
        threads[i] = i + 1 < count ? g_thread_try_new("scan", read_share, &readers[i], NULL) : NULL;
        if (!threads[i])
            read_share(&readers[i]);
    }
    for (size_t i = 0; i < count; i++)
        if (threads[i])
            g_thread_join(threads[i]);
    return words_left >= 0;
}
