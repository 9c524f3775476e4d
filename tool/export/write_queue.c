#include "tool/export/write_queue.h"

#include <errno.h>
#include <glib.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

#include "os/file.h"

enum { BUFFER_COUNT = 4, BUFFER_SIZE = 512 << 10 };

struct buffer {
    size_t used;
    char bytes[BUFFER_SIZE];
};

struct write_queue {
    int fd;
    uint64_t prefill_size;
    int error; /* the writing thread's, until it has ended */
    GThread *thread;
    GAsyncQueue *full, *empty;
    struct buffer *filling;
    struct buffer buffers[BUFFER_COUNT];
};

/* A failure does not matter here: the real bytes may be fewer. */
static void prefill(const struct write_queue *queue)
{
    g_autofree void *zeros = g_malloc0(BUFFER_SIZE);
    struct stat status;
    uint64_t offset = fstat(queue->fd, &status) == 0 ? (uint64_t)status.st_size : 0;
    for (; offset + BUFFER_SIZE <= queue->prefill_size; offset += BUFFER_SIZE)
        if (g_async_queue_length(queue->full) > 0 ||
            !os_write_at(queue->fd, &(struct os_bytes){zeros, BUFFER_SIZE}, 1, offset))
            break;
}

/* The last buffer is the only one that is not full. */
static void *write_buffers(void *context)
{
    struct write_queue *queue = context;
    prefill(queue);
    for (bool is_last = false; !is_last;) {
        struct buffer *buffer = g_async_queue_pop(queue->full);
        if (!queue->error && !os_write(queue->fd, buffer->bytes, buffer->used))
            queue->error = errno;
        is_last = buffer->used < BUFFER_SIZE;
        buffer->used = 0;
        g_async_queue_push(queue->empty, buffer);
    }
    return NULL;
}

static void release(struct write_queue *queue)
{
    g_async_queue_unref(queue->full);
    g_async_queue_unref(queue->empty);
    g_free(queue);
}

struct write_queue *write_queue_new(int fd, uint64_t prefill_size)
{
    if (g_get_num_processors() < 2)
        return NULL;
    struct write_queue *queue = g_new0(struct write_queue, 1);
    queue->fd = fd;
    queue->prefill_size = prefill_size;
    queue->full = g_async_queue_new();
    queue->empty = g_async_queue_new();
    queue->filling = &queue->buffers[0];
    for (size_t i = 1; i < BUFFER_COUNT; i++)
        g_async_queue_push(queue->empty, &queue->buffers[i]);
    queue->thread = g_thread_try_new("writer", write_buffers, queue, NULL);
    if (queue->thread)
        return queue;
    release(queue);
    return NULL;
}

void write_queue_add(struct write_queue *queue, const void *data, size_t size)
{
    for (const char *rest = data; size > 0;) {
        struct buffer *buffer = queue->filling;
        size_t part = MIN(size, BUFFER_SIZE - buffer->used);
        memcpy(buffer->bytes + buffer->used, rest, part);
        buffer->used += part;
        rest += part;
        size -= part;
        if (buffer->used == BUFFER_SIZE) {
            g_async_queue_push(queue->full, buffer);
            queue->filling = g_async_queue_pop(queue->empty);
        }
    }
}

int write_queue_finish(struct write_queue *queue)
{
    g_async_queue_push(queue->full, queue->filling);
    g_thread_join(queue->thread);
    int error = queue->error;
    release(queue);
    return error;
}
