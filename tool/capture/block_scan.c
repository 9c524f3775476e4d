#include "tool/capture/block_scan.h"

#include <string.h>

#include "os/file.h"

enum { SEARCH_WINDOW = 4096, SNAPSHOT_ATTEMPTS = 8 };

static bool read_header_at(int fd, uint64_t offset, struct block_header *header)
{
    memset(header, 0, sizeof *header);
    return os_read_at(fd, header, sizeof *header, offset) == sizeof *header && block_header_is_valid(header);
}

static void count_damage(const struct block_scan *scan, struct image_index *index, uint64_t start, uint64_t end)
{
    if (start < scan->committed_size)
        index->damaged_bytes += MIN(end, scan->committed_size) - start;
}

/* Returns the offset of the next valid header, or the size of the file. */
static uint64_t skip_to_block(const struct block_scan *scan, struct image_index *index, uint64_t start)
{
    const int fd = scan->fd;
    uint64_t words[SEARCH_WINDOW / sizeof(uint64_t)];
    bool is_all_zero = true;
    uint64_t offset = start;
    for (size_t count; offset < scan->size && (count = os_read_at(fd, words, sizeof words, offset) / 8) > 0;) {
        for (size_t i = 0; i < count; i++, offset += sizeof *words) {
            struct block_header header;
            if ((uint32_t)words[i] == BLOCK_MAGIC && offset > start && read_header_at(fd, offset, &header)) {
                bool is_padding =
                    is_all_zero && header.kind == BLOCK_THREAD_BUFFER && offset - start < HEADER_PAGE_SIZE;
                if (!is_padding)
                    count_damage(scan, index, start, offset);
                return offset;
            }
            is_all_zero &= words[i] == 0;
        }
    }
    count_damage(scan, index, start, scan->size);
    return scan->size;
}

/* A thread can rewind its buffer and overwrite records without changing the header, so read the buffer a second time
 * and compare. */
static bool is_unchanged(int fd, const struct block_entry *entry, const uint8_t *bytes)
{
    struct block_header after;
    size_t length = entry->header.length;
    g_autofree uint8_t *again = g_malloc(length + 1);
    return read_header_at(fd, entry->offset, &after) && after.length == length &&
           os_read_at(fd, again, length, entry->offset + sizeof after) == length && memcmp(again, bytes, length) == 0;
}

static void snapshot_buffer(const struct block_scan *scan, struct image_index *index, struct block_entry *entry)
{
    struct block_header *header = &entry->header;
    size_t capacity = header->size - sizeof *header;
    g_autofree uint8_t *bytes = g_malloc0(capacity + 1);
    size_t available = 0;
    for (int attempt = 1;; attempt++) {
        /* A running thread may flush its buffer while it is being read. */
        struct block_header after;
        available = os_read_at(scan->fd, bytes, capacity, entry->offset + sizeof *header);
        bool may_rewind = scan->calls_may_rewind && header->stream < SAMPLE_STREAM_BIT;
        if (!read_header_at(scan->fd, entry->offset, &after) || after.size != header->size ||
            (after.stream == header->stream && after.sequence == header->sequence && after.length >= header->length &&
             (!may_rewind || is_unchanged(scan->fd, entry, bytes))))
            break;
        *header = after;
        if (attempt == SNAPSHOT_ATTEMPTS) {
            header->length = 0;
            break;
        }
    }
    index->mutable_checksum = checksum(bytes, available, checksum(header, sizeof *header, index->mutable_checksum));
    header->length = (uint32_t)MIN(header->length, available);
    entry->buffer_checksum = checksum(bytes, header->length, checksum(header, sizeof *header, 0));
    entry->payload = g_memdup2(bytes, header->length + 1);
}

bool block_read_payload(int fd, const struct block_entry *block, uint8_t *payload)
{
    size_t length = block->header.length;
    return os_read_at(fd, payload, length, block->offset + sizeof block->header) == length &&
           block_payload_is_valid(&block->header, payload);
}

bool block_load_payload(int fd, struct block_entry *block)
{
    block->payload = g_malloc0(block->header.length + 1);
    if (!block_read_payload(fd, block, block->payload))
        g_clear_pointer(&block->payload, g_free);
    return block->payload != NULL;
}

static bool take_block(const struct block_scan *scan, struct image_index *index, struct block_entry *entry)
{
    if (entry->header.kind == BLOCK_THREAD_BUFFER) {
        snapshot_buffer(scan, index, entry);
        return true;
    }
    if (entry->offset + sizeof entry->header + entry->header.length > scan->size)
        return false;
    return entry->header.kind == BLOCK_CHUNK || block_load_payload(scan->fd, entry);
}

uint64_t block_scan_run(const struct block_scan *scan, struct image_index *index, uint64_t offset)
{
    uint64_t valid_end = offset;
    while (offset < scan->size) {
        struct block_entry entry = {.offset = offset, .file = scan->file};
        if (!read_header_at(scan->fd, offset, &entry.header)) {
            offset = skip_to_block(scan, index, offset);
            continue;
        }
        offset += entry.header.size;
        if (scan->skips_live_samples && (entry.header.kind == BLOCK_LIVE || entry.header.kind == BLOCK_CUT))
            continue;
        if (take_block(scan, index, &entry)) {
            g_array_append_val(index->blocks, entry);
            valid_end = offset;
        } else {
            count_damage(scan, index, entry.offset, MIN(offset, scan->size));
        }
    }
    return valid_end;
}
