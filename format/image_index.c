#include "format/image_index.h"

#include <string.h>
#include <sys/stat.h>

#include "os/file.h"

enum { SEARCH_WINDOW = 4096, SNAPSHOT_ATTEMPTS = 8 };

static bool read_header_at(int fd, uint64_t offset, struct block_header *header)
{
    memset(header, 0, sizeof *header);
    return os_read_at(fd, header, sizeof *header, offset) == sizeof *header && block_header_is_sound(header);
}

static void count_damage(struct image_index *index, uint64_t start, uint64_t end)
{
    /* Past the committed size lies a write that death cut short. Its records are still in their slot. */
    uint64_t committed = index->verdict == PREAMBLE_SOUND ? index->header.committed_size : UINT64_MAX;
    if (start < committed)
        index->damaged_bytes += MIN(end, committed) - start;
}

/* Returns the offset of the next sound header, or the size of the file. */
static uint64_t skip_to_block(struct image_index *index, int fd, uint64_t start)
{
    uint64_t words[SEARCH_WINDOW / sizeof(uint64_t)];
    bool is_all_zero = true;
    uint64_t offset = start;
    for (size_t count; offset < index->file_size && (count = os_read_at(fd, words, sizeof words, offset) / 8) > 0;) {
        for (size_t i = 0; i < count; i++, offset += sizeof *words) {
            struct block_header header;
            if ((uint32_t)words[i] == BLOCK_MAGIC && offset > start && read_header_at(fd, offset, &header)) {
                bool is_padding = is_all_zero && header.kind == BLOCK_SLOT && offset - start < HEADER_PAGE_SIZE;
                if (!is_padding)
                    count_damage(index, start, offset);
                return offset;
            }
            is_all_zero &= words[i] == 0;
        }
    }
    count_damage(index, start, index->file_size);
    return index->file_size;
}

static void snapshot_slot(struct image_index *index, int fd, struct block_entry *entry)
{
    struct block_header *header = &entry->header;
    size_t capacity = header->size - sizeof *header;
    g_autofree uint8_t *bytes = g_malloc0(capacity + 1);
    size_t available = 0;
    for (int attempt = 1;; attempt++) {
        /* A running thread may empty the slot while it is being read. */
        struct block_header after;
        available = os_read_at(fd, bytes, capacity, entry->offset + sizeof *header);
        if (!read_header_at(fd, entry->offset, &after) || after.size != header->size ||
            (after.stream == header->stream && after.sequence == header->sequence && after.length >= header->length))
            break;
        *header = after;
        if (attempt == SNAPSHOT_ATTEMPTS) {
            header->length = 0;
            break;
        }
    }
    index->loose_checksum = checksum(bytes, available, checksum(header, sizeof *header, index->loose_checksum));
    header->length = (uint32_t)MIN(header->length, available);
    entry->slot_checksum = checksum(bytes, header->length, checksum(header, sizeof *header, 0));
    entry->payload = g_memdup2(bytes, header->length + 1);
}

bool image_index_read_chunk(int fd, const struct block_entry *chunk, uint8_t *payload)
{
    size_t length = chunk->header.length;
    return os_read_at(fd, payload, length, chunk->offset + sizeof chunk->header) == length &&
           block_payload_is_sound(&chunk->header, payload);
}

static bool take_block(struct image_index *index, int fd, struct block_entry *entry)
{
    if (entry->header.kind == BLOCK_SLOT) {
        snapshot_slot(index, fd, entry);
        return true;
    }
    if (entry->offset + sizeof entry->header + entry->header.length > index->file_size)
        return false;
    if (entry->header.kind == BLOCK_CHUNK)
        return true;
    entry->payload = g_malloc0(entry->header.length + 1);
    if (image_index_read_chunk(fd, entry, entry->payload))
        return true;
    g_free(entry->payload);
    return false;
}

static void read_file_header(struct image_index *index, int fd)
{
    union {
        struct image_header header;
        uint8_t bytes[HEADER_PAGE_SIZE];
    } page = {.bytes = {0}};
    size_t size = os_read_at(fd, &page, sizeof page, 0);
    index->loose_checksum = checksum(&page, size, 0);
    index->verdict = size < sizeof page.header ? PREAMBLE_DAMAGED
                                               : preamble_check(&page.header.preamble, IMAGE_MAGIC, IMAGE_FIXED_SIZE);
    if (index->verdict == PREAMBLE_SOUND)
        memcpy(&index->header, &page.header, sizeof index->header);
    index->header.preamble.version = page.header.preamble.version;
}

void image_index_read(struct image_index *index, int fd)
{
    *index = (struct image_index){.blocks = g_array_new(FALSE, FALSE, sizeof(struct block_entry))};
    /* The header first: in a growing file, what it says is committed is then surely there. */
    read_file_header(index, fd);
    struct stat status;
    if (fstat(fd, &status) != 0 || index->verdict == PREAMBLE_NEWER)
        return;
    index->file_size = (uint64_t)status.st_size;
    index->loose_checksum = checksum(&index->file_size, sizeof index->file_size, index->loose_checksum);
    for (uint64_t offset = HEADER_PAGE_SIZE; offset < index->file_size;) {
        struct block_entry entry = {.offset = offset};
        if (!read_header_at(fd, offset, &entry.header)) {
            offset = skip_to_block(index, fd, offset);
            continue;
        }
        offset += entry.header.size;
        if (take_block(index, fd, &entry))
            g_array_append_val(index->blocks, entry);
        else
            count_damage(index, entry.offset, MIN(offset, index->file_size));
    }
}

void image_index_clear(struct image_index *index)
{
    for (guint i = 0; i < index->blocks->len; i++)
        g_free(g_array_index(index->blocks, struct block_entry, i).payload);
    g_clear_pointer(&index->blocks, g_array_unref);
}
