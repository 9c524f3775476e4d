/* A buffered destination for an export. It keeps the first error, so writers need not check each write. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { OUTPUT_BUFFER_SIZE = 128 << 10 };

struct output {
    int fd;
    bool is_new_file;
    int error; /* an errno, or 0 */
    uint64_t size;
    size_t used;
    struct write_queue *queue; /* or NULL */
    char buffer[OUTPUT_BUFFER_SIZE];
};

/* Says that about `size` bytes will follow, before the first of them. If they are many, a second thread writes them,
 * and uses the time until then to prepare the file. */
void output_expect(struct output *output, uint64_t size);
/* Call after the last write. It cuts off any zeros with which a new file was prepared. */
void output_flush(struct output *output);
void output_write_large(struct output *output, const void *data, size_t size);

static inline void output_write(struct output *output, const void *data, size_t size)
{
    if (size > OUTPUT_BUFFER_SIZE - output->used || size > OUTPUT_BUFFER_SIZE / 2) {
        output_write_large(output, data, size);
        return;
    }
    memcpy(output->buffer + output->used, data, size);
    output->used += size;
    output->size += size;
}

static inline void output_text(struct output *output, const char *text)
{
    output_write(output, text, strlen(text));
}

void output_number(struct output *output, uint64_t number);
/* Writes at most nine significant digits, with a decimal point in every locale. */
void output_real(struct output *output, double number);
