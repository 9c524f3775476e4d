#include "tool/export/output.h"

#include <errno.h>
#include <glib.h>

#include "os/file.h"

static void write_through(struct output *output, const void *data, size_t size)
{
    if (!output->error && !os_write(output->fd, data, size))
        output->error = errno;
}

void output_flush(struct output *output)
{
    write_through(output, output->buffer, output->used);
    output->used = 0;
}

/* Only full buffers are written. At such aligned offsets the kernel caches the file in large pages, which saves more
 * than the copy costs. */
void output_write_large(struct output *output, const void *data, size_t size)
{
    output->size += size;
    for (const char *rest = data; size > 0;) {
        size_t part = MIN(size, OUTPUT_BUFFER_SIZE - output->used);
        memcpy(output->buffer + output->used, rest, part);
        output->used += part;
        rest += part;
        size -= part;
        if (output->used == OUTPUT_BUFFER_SIZE)
            output_flush(output);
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
