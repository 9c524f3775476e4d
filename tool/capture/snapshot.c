#include "tool/capture/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "format/file_names.h"
#include "os/file.h"
#include "tool/capture/leaks_file.h"
#include "tool/capture/process.h"
#include "tool/capture/readings.h"

struct copy {
    struct process *process;
    int fd;
    uint64_t size;
    bool is_damaged;
    uint8_t *buffer;
};

/* A thread buffer is written as a chunk, with checksums. */
static bool copy_block(struct copy *copy, const struct block_entry *block)
{
    static const char padding[BLOCK_ALIGNMENT];
    struct block_header header = block->header;
    if (!block->payload && !process_read_chunk(copy->process, block, copy->buffer)) {
        copy->is_damaged = true;
        return true;
    }
    uint8_t *payload = block->payload ? block->payload : copy->buffer;
    header.kind = header.kind == BLOCK_THREAD_BUFFER ? BLOCK_CHUNK : header.kind;
    block_seal(&header, payload, header.length);
    struct os_bytes parts[] = {{&header, sizeof header},
                               {payload, header.length},
                               {(void *)padding, header.size - sizeof header - header.length}};
    copy->size += header.size;
    return os_write_at(copy->fd, parts, G_N_ELEMENTS(parts), copy->size - header.size);
}

static bool copy_blocks(struct copy *copy)
{
    EACH_BLOCK (block, copy->process)
        if (block->header.kind != BLOCK_THREAD_BUFFER && block->header.kind != BLOCK_CHUNK && !copy_block(copy, block))
            return false;
    EACH_POINTER (struct recorded_thread, thread, copy->process->threads) {
        EACH_POINTER (struct block_entry, chunk, thread->chunks)
            if (!copy_block(copy, chunk))
                return false;
        EACH_POINTER (struct block_entry, chunk, thread->sample_chunks)
            if (!copy_block(copy, chunk))
                return false;
    }
    return true;
}

static bool copy_header(const struct copy *copy)
{
    const struct process *process = copy->process;
    const struct image_index *file = &process->file;
    g_autofree struct image_header *header = g_malloc0(HEADER_PAGE_SIZE);
    memcpy(header, &file->header, sizeof *header);
    header->flags |= IMAGE_FLATTENED;
    header->committed_size = copy->size;
    if (process->ending == ENDING_RUNNING)
        header->end_kind = END_SNAPSHOT;
    if (copy->is_damaged || file->damaged_bytes || process->has_changed ||
        file->file_size < file->header.committed_size)
        header->conditions |= CONDITION_COPY_OF_DAMAGE;
    preamble_seal(&header->preamble, IMAGE_MAGIC, IMAGE_FIXED_SIZE);
    return os_write_at(copy->fd, &(struct os_bytes){header, HEADER_PAGE_SIZE}, 1, 0);
}

static bool copy_process(struct process *process, const char *directory_path)
{
    g_autofree char *path = g_build_filename(directory_path, process->file_name, NULL);
    g_autofree uint8_t *buffer = g_malloc(MAX_BLOCK_SIZE);
    struct copy copy = {process, open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR),
                        HEADER_PAGE_SIZE, false, buffer};
    if (copy.fd < 0)
        return false;
    bool is_copied = copy_blocks(&copy) && copy_header(&copy);
    int cause = errno;
    image_index_close_files(&process->file);
    if (close(copy.fd) != 0)
        return false;
    errno = cause;
    return is_copied;
}

/* The copies of binaries never change, so they can be shared. */
static bool copy_binaries(const struct capture *capture, const char *directory_path)
{
    g_autoptr(GDir) listing = g_dir_open(capture->path, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *from = g_build_filename(capture->path, name, NULL);
        g_autofree char *to = g_build_filename(directory_path, name, NULL);
        if (!is_binary_copy_name(name, BINARY_SUFFIX) || link(from, to) == 0)
            continue;
        g_autoptr(GMappedFile) file = g_mapped_file_new(from, FALSE, NULL);
        if (!file ||
            !g_file_set_contents_full(to, g_mapped_file_get_contents(file), (gssize)g_mapped_file_get_length(file),
                                      G_FILE_SET_CONTENTS_NONE, S_IRUSR | S_IWUSR, NULL))
            return false;
    }
    return true;
}

bool snapshot_write(struct capture *capture, const char *timeline, struct capture_directory *directory,
                    struct error *error)
{
    struct manifest manifest;
    memcpy(&manifest, &capture->manifest, sizeof manifest);
    memset(&manifest.control, 0, sizeof manifest.control);
    memset(manifest.timeline, 0, sizeof manifest.timeline);
    if (capture->is_live)
        manifest.snapshot_ns = capture->opened_ns;
    if (!capture_directory_create(timeline, &manifest, directory, error))
        return false;
    bool is_copied = readings_copy_outside(capture, directory->capture) && copy_binaries(capture, directory->capture);
    EACH_POINTER (struct process, process, capture->processes)
        is_copied = is_copied &&
                    (process->file.status != PREAMBLE_VALID || copy_process(process, directory->capture)) &&
                    leaks_file_copy(process, directory->capture);
    if (!is_copied) {
        error_set(error, "cannot write %.500s: %s", directory->capture, g_strerror(errno));
        close(directory->manifest_fd);
        capture_directory_remove(AT_FDCWD, directory->capture);
    }
    return is_copied;
}
