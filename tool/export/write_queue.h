/* Writes to a descriptor on a second thread, so that the kernel's copying overlaps with making the next bytes. */
#pragma once

#include <stddef.h>

/* NULL if there is only one processor, or no thread can be started. */
struct write_queue *write_queue_new(int fd);

/* Copies the bytes, and waits only if the queue is full. */
void write_queue_add(struct write_queue *queue, const void *data, size_t size);

/* Waits until all is written, and frees the queue. Returns the errno of the write that failed, or 0. */
int write_queue_finish(struct write_queue *queue);
