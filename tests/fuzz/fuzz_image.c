/* An image file: its header, its blocks and their records. */
#include "tests/fuzz/fuzz.h"

#include <glib.h>
#include <string.h>

#include "format/checksum.h"

/* A fuzzer cannot guess a checksum, so an input of even length has them all put right. */
static void reseal(uint8_t *file, size_t size)
{
    preamble_seal((void *)file, IMAGE_MAGIC, IMAGE_FIXED_SIZE);
    for (size_t at = HEADER_PAGE_SIZE; at + sizeof(struct block_header) <= size; at += BLOCK_ALIGNMENT) {
        struct block_header *block = (void *)(file + at);
        if (block->magic == BLOCK_MAGIC && block->kind != BLOCK_THREAD_BUFFER)
            block_seal(block, block + 1, MIN(block->length, size - at - sizeof *block));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree uint8_t *file = g_memdup2(data, size);
    if (size % 2 == 0 && size >= HEADER_PAGE_SIZE)
        reseal(file, size);
    /* Its blocks are also each of its ring's segments, should the header say that it has one. */
    size_t header_size = MIN(size, HEADER_PAGE_SIZE);
    for (char name[] = "1-0-0" RING_SUFFIX; name[4] < '0' + RING_FILES; name[4]++)
        fuzz_put_file(name, size ? file + header_size : NULL, size - header_size);
    fuzz_read(fuzz_put_file("1-0" IMAGE_SUFFIX, file, size), NULL);
    return 0;
}
