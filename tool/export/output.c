#include "tool/export/output.h"

#include <errno.h>
#include <glib.h>
#include <unistd.h>

#include "os/file.h"
#include "tool/export/write_queue.h"

enum { MIN_SIZE_FOR_THREAD = 4 << 20 };

void output_expect(struct output *output, uint64_t size)
{
    if (size >= MIN_SIZE_FOR_THREAD && !output->queue)
        output->queue = write_queue_new(output->fd, output->is_new_file ? size : 0);
}

static void empty_buffer(struct output *output)
{
    if (output->queue)
        write_queue_add(output->queue, output->buffer, output->used);
    else if (!output->error && !os_write(output->fd, output->buffer, output->used))
        output->error = errno;
    output->used = 0;
}

void output_flush(struct output *output)
{
    empty_buffer(output);
    int error = output->queue ? write_queue_finish(g_steal_pointer(&output->queue)) : 0;
    if (!error && output->is_new_file && ftruncate(output->fd, (off_t)output->size) != 0)
        error = errno;
    output->error = output->error ? output->error : error;
}

/* Only full buffers are written. At such aligned offsets the kernel caches the file in large pages, which saves more
 * than the copy costs. */
void output_write_large(struct output *output, const void *data, size_t size)
{
    output->size += size;
    if (output->queue) {
        empty_buffer(output);
        write_queue_add(output->queue, data, size);
        return;
    }
    for (const char *rest = data; size > 0;) {
        size_t part = MIN(size, OUTPUT_BUFFER_SIZE - output->used);
        memcpy(output->buffer + output->used, rest, part);
        output->used += part;
        rest += part;
        size -= part;
        if (output->used == OUTPUT_BUFFER_SIZE)
            empty_buffer(output);
    }
}

void output_number(struct output *output, uint64_t number)
{
    char digits[20];
    size_t start = sizeof digits;
    do
        digits[--start] = (char)('0' + number % 10);
    while (number /= 10);
    output_write(output, digits + start, sizeof digits - start);
}

void output_real(struct output *output, double number)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    if (number >= 0 && number < 0x1p63 && number == (double)(uint64_t)number)
        output_number(output, (uint64_t)number);
    else
        output_text(output, g_ascii_formatd(text, sizeof text, "%.9g", number));
}
