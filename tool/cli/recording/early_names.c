#include "tool/cli/recording/early_names.h"

#include <sys/stat.h>
#include <time.h>

#include "tool/capture/process.h"
#include "tool/replay/replay.h"

/* Even an idle processor shares its caches with the program. A few chunks hold most of the addresses. */
enum { MAX_UPDATE_BYTES = 1 << 20 };
/* A timeline is seldom smaller than these give. */
enum { TIMELINE_BYTES_PER_BYTE = 4, TIMELINE_BYTES_PER_SAMPLE = 110 };

struct file_state {
    uint64_t device, inode, size, changed_ns;
};

struct early_names {
    char *capture_path;
    struct names *names;
    uint64_t opened_ns; /* of the last update */
    uint64_t timeline_size;
    uint32_t next_stack;  /* stacks with lower ids have been named */
    GHashTable *binaries; /* struct file_state from before each was read, by interned path */
};

struct early_names *early_names_new(const char *capture_path)
{
    struct early_names *early = g_new(struct early_names, 1);
    *early = (struct early_names){g_strdup(capture_path), names_new(),
                                  .binaries = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return early;
}

static uint64_t nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static uint64_t processor_ns(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return nanoseconds(now);
}

/* All zero if there is no such file. */
static struct file_state state_of(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return (struct file_state){0};
    return (struct file_state){status.st_dev, status.st_ino, (uint64_t)status.st_size, nanoseconds(status.st_ctim)};
}

static void watch_file(struct early_names *early, const char *path)
{
    if (g_hash_table_contains(early->binaries, path))
        return;
    struct file_state state = state_of(path);
    g_hash_table_insert(early->binaries, (void *)path, g_memdup2(&state, sizeof state));
}

static void watch_binaries(struct early_names *early, const struct capture *capture)
{
    EACH_POINTER (struct process, process, capture->processes) {
        for (guint i = 0; i < process->modules->len; i++) {
            const struct recorded_module *module = &g_array_index(process->modules, struct recorded_module, i);
            watch_file(early, module->identity.path);
            watch_file(early, module->identity.copy_path);
        }
    }
}

static bool is_new(const struct early_names *early, const struct block_entry *chunk)
{
    return chunk->header.kind == BLOCK_THREAD_BUFFER || chunk->header.clock.ns >= early->opened_ns;
}

/* Keeps one in `stride` of the new chunks, and returns the bytes of those. `count` runs on through all streams. */
static uint64_t thin_stream(const struct early_names *early, GPtrArray *chunks, uint64_t stride, uint64_t *count)
{
    uint64_t bytes = 0;
    guint kept = 0;
    EACH_POINTER (struct block_entry, chunk, chunks) {
        if (is_new(early, chunk) && (*count)++ % stride == 0) {
            chunks->pdata[kept++] = chunk;
            bytes += chunk->header.length;
        }
    }
    g_ptr_array_set_size(chunks, (gint)kept);
    return bytes;
}

static uint64_t thin_chunks(const struct early_names *early, const struct capture *capture, uint64_t stride)
{
    uint64_t count = 0, bytes = 0;
    EACH_POINTER (struct recorded_thread, thread, capture->threads) {
        bytes += thin_stream(early, thread->chunks, stride, &count);
        bytes += thin_stream(early, thread->sample_chunks, stride, &count);
    }
    return bytes;
}

/* The replay itself names the traced functions and infers the types. */
static void name_stack(void *context, struct sample *sample)
{
    struct early_names *early = context;
    for (const struct stack_node *node = sample->stack; node && node->id >= early->next_stack; node = node->caller)
        location_frames(node->location, NULL);
    if (sample->stack)
        early->next_stack = MAX(early->next_stack, sample->stack->id + 1);
}

uint64_t early_names_update(struct early_names *early)
{
    struct error error;
    uint64_t start_ns = processor_ns();
    struct capture *capture = capture_open(early->capture_path, &error);
    uint64_t opening_ns = processor_ns() - start_ns;
    if (!capture)
        return opening_ns;
    watch_binaries(early, capture);
    names_load_saved(early->names, capture);
    uint64_t bytes = thin_chunks(early, capture, 1), stride = bytes / MAX_UPDATE_BYTES + 1;
    thin_chunks(early, capture, stride);
    replay(capture, early->names, &(struct visitor){early, .allocate = name_stack, .ignores_frees = true});
    early->timeline_size +=
        bytes * TIMELINE_BYTES_PER_BYTE + stride * capture->totals.samples * TIMELINE_BYTES_PER_SAMPLE;
    early->opened_ns = capture->opened_ns;
    capture_close(capture);
    return opening_ns;
}

uint64_t early_names_timeline_size(const struct early_names *early)
{
    return early->timeline_size;
}

static gboolean has_changed(void *path, void *state, void *unused)
{
    (void)unused;
    struct file_state now = state_of(path);
    return memcmp(&now, state, sizeof now) != 0;
}

struct names *early_names_finish(struct early_names *early)
{
    struct names *names = early->names;
    g_autoptr(GPtrArray) errors = g_ptr_array_new_with_free_func(g_free);
    names_list_errors(names, errors);
    if (errors->len > 0 || g_hash_table_find(early->binaries, has_changed, NULL))
        g_clear_pointer(&names, names_free);
    g_hash_table_unref(early->binaries);
    g_free(early->capture_path);
    g_free(early);
    return names;
}
