/* Writes to a descriptor on a second thread, so that the kernel's copying overlaps with making the next bytes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* NULL if there is only one processor, or no thread can be started.
 *
 * Until the first bytes come, the thread extends the file with zeros to `prefill_size`, and the caller truncates it
 * afterwards. Most of the cost of a write is getting new pages for the cache, above all in a virtual machine. */
struct write_queue *write_queue_new(int fd, uint64_t prefill_size);

/* Copies the bytes, and waits only if the queue is full. */
void write_queue_add(struct write_queue *queue, const void *data, size_t size);

/* Waits until all is written, and frees the queue. Returns the errno of the write that failed, or 0. */
int write_queue_finish(struct write_queue *queue);
