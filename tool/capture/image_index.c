#include "tool/capture/image_index.h"

#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/file_names.h"
#include "os/file.h"
#include "tool/capture/block_scan.h"

enum { RING_ATTEMPTS = 100 };

static void read_file_header(struct image_index *index, int fd)
{
    union {
        struct image_header header;
        uint8_t bytes[HEADER_PAGE_SIZE];
    } page = {.bytes = {0}};
    size_t size = os_read_at(fd, &page, sizeof page, 0);
    index->mutable_checksum = checksum(&page, size, 0);
    index->status = size < sizeof page.header ? PREAMBLE_DAMAGED
                                              : preamble_check(&page.header.preamble, IMAGE_MAGIC, IMAGE_FIXED_SIZE);
    if (index->status == PREAMBLE_VALID)
        memcpy(&index->header, &page.header, sizeof index->header);
    index->header.filter.watched[PATTERNS_SIZE - 1] = index->header.filter.skipped[PATTERNS_SIZE - 1] = '\0';
    index->header.preamble.version = page.header.preamble.version;
}

static uint64_t size_of(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
}

static int open_file(struct image_index *index, int directory_fd, const char *name, uint32_t file)
{
    if (index->fds[file] < 0)
        index->fds[file] = openat(directory_fd, file ? ring_file_name(name, (int)file - 1).text : name,
                                  O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return index->fds[file];
}

static void close_files(struct image_index *index, uint32_t kept_files)
{
    for (uint32_t file = 0; file <= RING_FILES; file++) {
        if (index->fds[file] >= 0 && !(kept_files >> file & 1)) {
            close(index->fds[file]);
            index->fds[file] = -1;
        }
    }
}

static void take_copy(int *fd)
{
    int copy = *fd < 0 ? -1 : os_scratch_file();
    if (copy < 0)
        return;
    g_autofree void *buffer = g_malloc(MAX_BLOCK_SIZE);
    bool is_copied = true;
    for (uint64_t offset = 0, size = MAX_BLOCK_SIZE; is_copied && size == MAX_BLOCK_SIZE; offset += size)
        is_copied = os_write(copy, buffer, size = os_read_at(*fd, buffer, MAX_BLOCK_SIZE, offset));
    close(is_copied ? *fd : copy);
    *fd = is_copied ? copy : *fd;
}

/* While the files are being opened, a running process may replace or empty the oldest, or remove them all. It updates
 * the header first, so retry until the header is unchanged. */
static void open_ring(struct image_index *index, int directory_fd, const char *name, int fd)
{
    struct ring_state *ring = &index->header.ring;
    for (int attempt = 0; attempt < RING_ATTEMPTS; attempt++) {
        uint64_t first = ring->first;
        close_files(index, 0);
        for (uint32_t file = 1; file <= RING_FILES; file++) {
            open_file(index, directory_fd, name, file);
            if (index->is_in_use && (index->header.conditions & CONDITION_REUSES_FILES))
                take_copy(&index->fds[file]);
            else
                os_file_lock(index->fds[file], FILE_LOCK_BEING_READ);
        }
        uint64_t last = ring->last;
        bool was_unwritten = ring->committed_size == 0;
        os_read_at(fd, ring, sizeof *ring, offsetof(struct image_header, ring));
        bool is_made_since = index->fds[last % RING_FILES + 1] < 0 && was_unwritten && ring->committed_size > 0;
        if (ring->first == first && ring->last == last && !is_made_since)
            break;
    }
    uint64_t found_ended_ns = 0;
    os_read_at(fd, &found_ended_ns, sizeof found_ended_ns, offsetof(struct image_header, found_ended_ns));
    index->is_dropped = found_ended_ns == IMAGE_IS_DROPPED;
}

static void read_ring(struct image_index *index, int directory_fd, const char *name, int fd)
{
    const struct ring_state *ring = &index->header.ring;
    open_ring(index, directory_fd, name, fd);
    if (ring->last - ring->first >= RING_FILES) {
        index->damaged_bytes++;
        return;
    }
    for (uint64_t step = 0; step <= ring->last - ring->first; step++) {
        uint32_t file = (uint32_t)((ring->first + step) % RING_FILES) + 1;
        bool is_last = ring->first + step == ring->last;
        struct block_scan scan = {index->fds[file], file, size_of(index->fds[file]),
                                  is_last ? (index->is_in_use ? 0 : ring->committed_size) : UINT64_MAX,
                                  .skips_live_samples = step > 0};
        index->ring_files_size += scan.size;
        /* The ring's files are created just after the image file, so a new image may have none yet. */
        bool is_missing = scan.fd < 0 && (ring->last > 0 || ring->committed_size > 0);
        index->damaged_bytes += is_missing || (is_last ? scan.size < scan.committed_size : scan.size == 0);
        block_scan_run(&scan, index, 0);
    }
}

static void scan_own_file(struct image_index *index, int fd)
{
    struct block_scan scan = {fd, 0, index->file_size = size_of(fd),
                              index->status == PREAMBLE_VALID ? index->header.committed_size : UINT64_MAX,
                              .calls_may_rewind = index->is_in_use && call_filter_rewinds(&index->header.filter)};
    index->valid_size = block_scan_run(&scan, index, index->valid_size);
}

static bool is_short_of_descriptors(const struct image_index *index)
{
    struct rlimit limit;
    int highest = 0;
    for (uint32_t file = 1; file <= RING_FILES; file++)
        highest = MAX(highest, index->fds[file]);
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)highest > limit.rlim_cur / 2;
}

/* The ring's files may be removed before their chunks are needed, so keep them open or load the chunks now. */
static void hold_ring_chunks(struct image_index *index)
{
    bool takes_copies = is_short_of_descriptors(index);
    for (guint i = 0; i < index->blocks->len; i++) {
        struct block_entry *block = &g_array_index(index->blocks, struct block_entry, i);
        if (!block->file || block->payload)
            continue;
        if (!takes_copies || !block_load_payload(index->fds[block->file], block))
            index->held_files |= 1U << block->file;
    }
}

void image_index_read(struct image_index *index, int directory_fd, const char *name, int fd, bool is_live,
                      bool is_from_windows)
{
    *index = (struct image_index){.blocks = g_array_new(FALSE, FALSE, sizeof(struct block_entry)),
                                  .valid_size = HEADER_PAGE_SIZE};
    memset(index->fds, -1, sizeof index->fds);
    /* Test the lock first: a file that is not in use now cannot change during the read. */
    index->is_in_use = !is_from_windows && os_file_is_locked(fd, FILE_LOCK_IN_USE);
    /* Read the header before the size, so that a growing file is at least as long as its committed size. */
    read_file_header(index, fd);
    if (index->status == PREAMBLE_NEWER)
        return;
    /* A Windows process holds no lock that can be seen here, so its file may change until it records its end. */
    index->is_in_use |= is_from_windows && index->status == PREAMBLE_VALID && index->header.end_kind == END_UNKNOWN;
    uint64_t size = size_of(fd);
    index->mutable_checksum = checksum(&size, sizeof size, index->mutable_checksum);
    scan_own_file(index, fd);
    if (index->header.ring_size && !(index->header.flags & IMAGE_FLATTENED))
        read_ring(index, directory_fd, name, fd);
    /* The thread buffers and segments just read may depend on data written since the first scan: earlier chunks,
     * modules or a new rate. */
    if (index->is_in_use && index->status == PREAMBLE_VALID) {
        scan_own_file(index, fd);
        os_read_at(fd, &index->header.thinning, sizeof index->header.thinning, offsetof(struct image_header, thinning));
    }
    if (is_live || index->is_in_use)
        hold_ring_chunks(index);
    image_index_close_files(index);
}

bool image_index_read_chunk(struct image_index *index, int directory_fd, const char *name,
                            const struct block_entry *chunk, uint8_t *payload)
{
    return block_read_payload(open_file(index, directory_fd, name, chunk->file), chunk, payload);
}

void image_index_close_files(struct image_index *index)
{
    close_files(index, index->held_files);
}

void image_index_clear(struct image_index *index)
{
    close_files(index, 0);
    for (guint i = 0; i < index->blocks->len; i++)
        g_free(g_array_index(index->blocks, struct block_entry, i).payload);
    g_clear_pointer(&index->blocks, g_array_unref);
}
