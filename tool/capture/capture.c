#include "tool/capture/capture.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/file_names.h"
#include "format/rss_file.h"
#include "os/clock.h"
#include "os/file.h"
#include "tool/capture/formatting.h"
#include "tool/capture/heirs.h"
#include "tool/capture/lineage.h"
#include "tool/capture/names_file.h"
#include "tool/capture/process.h"
#include "tool/capture/readings.h"

#define READ_FLAGS (O_RDONLY | O_NONBLOCK | O_CLOEXEC)

char *capture_find_directory(const char *path)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return g_strdup(path);
    g_autoptr(GString) beside = g_string_new(path);
    bool is_old = g_str_has_suffix(path, OLD_SUFFIX) && has_timeline_suffix(path, beside->len - strlen(OLD_SUFFIX));
    if (is_old)
        g_string_truncate(beside, beside->len - strlen(OLD_SUFFIX));
    if (has_timeline_suffix(beside->str, beside->len))
        g_string_truncate(beside, beside->len - strlen(TIMELINE_SUFFIX));
    g_string_append(beside, is_old ? CAPTURE_SUFFIX OLD_SUFFIX : CAPTURE_SUFFIX);
    return g_strdup(g_file_test(beside->str, G_FILE_TEST_IS_DIR) ? beside->str : path);
}

bool capture_is_lone_file(const char *path)
{
    g_autofree char *directory = capture_find_directory(path);
    return g_file_test(directory, G_FILE_TEST_IS_REGULAR);
}

static bool refuse_newer(const struct capture *capture, uint32_t version, struct error *error)
{
    return error_set(error, "%s has capture format version %u, which is newer than this spall-alloc reads (%d)",
                     capture->path, version, CAPTURE_VERSION);
}

static uint64_t manifest_checksum(const struct capture *capture)
{
    return checksum(&capture->manifest, capture->manifest_size, 0);
}

static bool says_windows(int manifest_fd)
{
    struct manifest manifest = {0};
    os_read_at(manifest_fd, &manifest, MANIFEST_FIXED_SIZE, 0);
    return preamble_check(&manifest.preamble, MANIFEST_MAGIC, MANIFEST_FIXED_SIZE) == PREAMBLE_VALID &&
           (manifest.flags & MANIFEST_WINDOWS);
}

static bool read_manifest(struct capture *capture, struct error *error)
{
    struct manifest *manifest = &capture->manifest;
    capture->manifest_fd = openat(capture->directory_fd, MANIFEST_FILE, READ_FLAGS);
    /* Test the lock before reading: a capture that is not in use now cannot change during the read. */
    capture->is_live = capture->manifest_fd < 0 || (!says_windows(capture->manifest_fd) &&
                                                    os_file_is_locked(capture->manifest_fd, FILE_LOCK_IN_USE));
    size_t size = capture->manifest_fd < 0 ? 0 : os_read_at(capture->manifest_fd, manifest, sizeof *manifest, 0);
    enum preamble_status status = preamble_check(&manifest->preamble, MANIFEST_MAGIC, MANIFEST_FIXED_SIZE);
    if (status == PREAMBLE_NEWER)
        return refuse_newer(capture, manifest->preamble.version, error);
    capture->has_manifest = status == PREAMBLE_VALID && (size == sizeof *manifest || size == MANIFEST_SHORT_SIZE);
    if (!capture->has_manifest)
        memset(manifest, 0, sizeof *manifest);
    capture->size = capture->manifest_size = size;
    return true;
}

static int compare_starts(const void *first, const void *second)
{
    const struct process *a = *(const struct process *const *)first;
    const struct process *b = *(const struct process *const *)second;
    return a->start_ns != b->start_ns ? (a->start_ns < b->start_ns ? -1 : 1) : strcmp(a->file_name, b->file_name);
}

static GHashTable *seals_by_name(const struct capture *capture)
{
    GHashTable *seals = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_variant_unref);
    for (size_t i = 0; capture->seals && i < g_variant_n_children(capture->seals); i++) {
        GVariant *seal = g_variant_get_child_value(capture->seals, i);
        char *name;
        g_variant_get_child(seal, 0, "^ay", &name);
        g_hash_table_replace(seals, name, seal);
    }
    return seals;
}

static void check_manifest_seal(struct capture *capture, GHashTable *seals)
{
    GVariant *seal = g_hash_table_lookup(seals, MANIFEST_FILE);
    uint64_t sealed = manifest_checksum(capture);
    if (seal)
        g_variant_get_child(seal, 1, "t", &sealed);
    capture->has_changed_manifest = capture->has_manifest && sealed != manifest_checksum(capture);
    g_hash_table_remove(seals, MANIFEST_FILE);
}

static void read_image(struct capture *capture, const char *name, GVariant *seal)
{
    struct stat status;
    int fd = openat(capture->directory_fd, name, READ_FLAGS);
    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
        /* An empty file belongs to a process that is starting, or was killed while starting. If the process got
         * further, the manifest counts it, and the diagnostics report its file as missing. */
        bool is_just_starting = status.st_size == 0 && !seal && capture->has_manifest;
        struct process *process = is_just_starting ? NULL : process_read(capture, name, fd, seal);
        if (process && process->file.is_dropped && !seal)
            process_free(process);
        else if (process)
            g_ptr_array_add(capture->processes, process);
    } else if (fstatat(capture->directory_fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 || errno != ENOENT) {
        g_ptr_array_add(capture->missing_files, (void *)intern_printable(text_of(name)));
    }
    if (fd >= 0)
        close(fd);
}

/* Images may have been added or dropped since the manifest was read. That is so even if it was unlocked, because a
 * process releases its lock briefly during exec. */
static void reread_manifest(struct capture *capture)
{
    struct manifest now = {0};
    if (!capture->has_manifest || os_read_at(capture->manifest_fd, &now, sizeof now, 0) != capture->manifest_size)
        return;
    memcpy(&capture->manifest.ring, &now.ring, sizeof now.ring);
    capture->manifest.last_fork_ns = now.last_fork_ns;
    capture->is_growing = now.image_count != capture->manifest.image_count;
}

/* An image's name starts with its pid, and has a number after it if that pid has several. */
static void read_lineage(struct capture *capture, const char *image_name)
{
    g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
    read_image(capture, image_name, NULL);
    for (guint i = 0; i < capture->processes->len; i++) {
        uint32_t pid = ((struct process *)capture->processes->pdata[i])->ancestry.note.parent_pid;
        if (!pid || !g_hash_table_add(pids, GUINT_TO_POINTER(pid)))
            continue;
        g_autofree char *prefix = g_strdup_printf("%u-", pid);
        g_autoptr(GDir) listing = g_dir_open(capture->path, 0, NULL);
        for (const char *name; listing && (name = g_dir_read_name(listing));)
            if (g_str_has_prefix(name, prefix) && g_str_has_suffix(name, IMAGE_SUFFIX) && strcmp(name, image_name) != 0)
                read_image(capture, name, NULL);
    }
}

static bool read_images(struct capture *capture, struct error *error)
{
    g_autoptr(GHashTable) seals = seals_by_name(capture);
    check_manifest_seal(capture, seals);
    g_autoptr(GDir) listing = g_dir_open(capture->path, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        if (g_str_has_suffix(name, IMAGE_SUFFIX)) {
            read_image(capture, name, g_hash_table_lookup(seals, name));
            g_hash_table_remove(seals, name);
        }
    }
    reread_manifest(capture);
    GHashTableIter absent;
    g_hash_table_iter_init(&absent, seals);
    for (void *name; g_hash_table_iter_next(&absent, &name, NULL);)
        g_ptr_array_add(capture->missing_files, (void *)intern_printable(text_of(name)));
    EACH_POINTER (struct process, process, capture->processes)
        if (process->file.status == PREAMBLE_NEWER)
            return refuse_newer(capture, process->file.header.preamble.version, error);
    if (!capture->has_manifest && capture->processes->len == 0)
        return error_set(error, "%s is not a capture: it has no valid " MANIFEST_FILE " and no " IMAGE_SUFFIX " file",
                         capture->path);
    return true;
}

static void order_and_rebase_times(struct capture *capture)
{
    g_ptr_array_sort(capture->processes, compare_starts);
    lineage_trace(capture);
    capture->origin_ns = capture->manifest.start_ns;
    EACH_POINTER (struct process, process, capture->processes)
        if (process->start_ns && (!capture->origin_ns || process->start_ns < capture->origin_ns))
            capture->origin_ns = process->start_ns;
    readings_add_outside(capture);
    uint32_t index = 0;
    EACH_POINTER (struct process, process, capture->processes) {
        process->index = index++;
        process->start_ns = capture_time(capture, process->start_ns);
        process->end_ns = MAX(process->start_ns, capture_time(capture, process->end_ns));
        capture->size += process->file.file_size + process->file.ring_files_size;
        process->kept_from_ns = MIN(capture_time(capture, process->cut.end.ns), process->end_ns);
        capture->kept_from_ns = MAX(capture->kept_from_ns, process->kept_from_ns);
        for (guint i = 0; i < process->readings->len; i++) {
            uint64_t *time_ns = &g_array_index(process->readings, struct gauge_reading, i).time_ns;
            *time_ns = MIN(capture_time(capture, *time_ns), process->end_ns);
        }
        for (guint i = 0; i < process->control_notes->len; i++) {
            uint64_t *time_ns = &g_array_index(process->control_notes, struct control_note, i).time_ns;
            *time_ns = capture_time(capture, *time_ns);
        }
        EACH_POINTER (struct recorded_thread, thread, process->threads) {
            thread->index = capture->threads->len;
            /* The thread that forked has run since the image began, however late its first event is. */
            thread->has_forked = (process->file.header.flags & IMAGE_FORKED) && thread->tid == process->pid;
            uint64_t start_ns = thread->has_forked ? process->start_ns : capture_time(capture, thread->start_ns);
            thread->start_ns = MAX(start_ns, process->kept_from_ns);
            g_ptr_array_add(capture->threads, thread);
        }
    }
    capture->dropped_until_ns =
        MIN(capture_time(capture, capture->manifest.ring.dropped_until_ns), capture_duration(capture));
    capture->kept_from_ns = MAX(capture->kept_from_ns, capture->dropped_until_ns);
}

static bool open_directory(struct capture *capture, const char *asked_for, struct error *error)
{
    capture->directory_fd = open(capture->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (capture->directory_fd >= 0)
        return true;
    if (errno == ENOTDIR)
        return error_set(error, "%s is not a capture, and has no " CAPTURE_SUFFIX " directory beside it", asked_for);
    return error_set(error, "cannot read %s: %s", capture->path, g_strerror(errno));
}

struct capture *capture_open_lineage(const char *path, const char *image_name, struct error *error)
{
    struct capture *capture = g_new0(struct capture, 1);
    capture->path = capture_find_directory(path);
    capture->manifest_fd = -1;
    capture->opened_ns = os_monotonic_ns();
    capture->processes = g_ptr_array_new_with_free_func((GDestroyNotify)process_free);
    capture->threads = g_ptr_array_new();
    capture->missing_files = g_ptr_array_new();
    capture->muted_names = g_ptr_array_new();
    capture->overlong_names = g_ptr_array_new();
    capture->merged_names = g_ptr_array_new();
    capture->unrecorded_launches = g_array_new(FALSE, FALSE, sizeof(struct unrecorded_launch));
    capture->rss_records = g_array_new(FALSE, FALSE, sizeof(struct rss_record));
    if (open_directory(capture, path, error) && read_manifest(capture, error)) {
        capture->has_damaged_names =
            names_file_read(capture->directory_fd, &capture->seals, &capture->saved_symbols) != PREAMBLE_VALID;
        if (image_name)
            read_lineage(capture, image_name);
        if (image_name || read_images(capture, error)) {
            order_and_rebase_times(capture);
            heirs_trace(capture);
            return capture;
        }
    }
    capture_close(capture);
    return NULL;
}

struct capture *capture_open(const char *path, struct error *error)
{
    return capture_open_lineage(path, NULL, error);
}

void capture_close(struct capture *capture)
{
    if (!capture)
        return;
    if (capture->directory_fd >= 0)
        close(capture->directory_fd);
    if (capture->manifest_fd >= 0)
        close(capture->manifest_fd);
    g_ptr_array_unref(capture->threads);
    g_ptr_array_unref(capture->processes);
    g_ptr_array_unref(capture->missing_files);
    g_ptr_array_unref(capture->muted_names);
    g_ptr_array_unref(capture->overlong_names);
    g_ptr_array_unref(capture->merged_names);
    g_array_unref(capture->unrecorded_launches);
    g_array_unref(capture->rss_records);
    g_clear_pointer(&capture->seals, g_variant_unref);
    g_clear_pointer(&capture->saved_symbols, g_variant_unref);
    g_free(capture->path);
    g_free(capture);
}

bool capture_has_running(const struct capture *capture)
{
    EACH_POINTER (struct process, process, capture->processes)
        if (process->ending == ENDING_RUNNING)
            return true;
    return false;
}

uint64_t capture_duration(const struct capture *capture)
{
    uint64_t duration = 0;
    EACH_POINTER (struct process, process, capture->processes)
        duration = MAX(duration, process->end_ns);
    EACH_POINTER (struct recorded_thread, thread, capture->threads)
        duration = MAX(duration, thread->end_ns);
    return duration;
}

const struct recorded_module *capture_program(const struct capture *capture)
{
    const struct recorded_module *program = NULL;
    EACH_POINTER (struct process, process, capture->processes) {
        for (guint i = 0; i < process->modules->len && process->shown_pid == capture->manifest.first_pid; i++) {
            const struct recorded_module *module = &g_array_index(process->modules, struct recorded_module, i);
            if (module->is_program)
                return module;
            /* An earlier version did not mark it. It is usually below the libraries, but not with an unlimited stack.
             */
            if (!strstr(short_path(module->identity.path), ".so") &&
                (!program || module->note.start < program->note.start))
                program = module;
        }
    }
    return program;
}

GVariant *capture_make_seals(const struct capture *capture)
{
    /* Keep the existing seals, or a second export would record the checksum of a damaged file as correct. */
    g_autoptr(GHashTable) earlier = seals_by_name(capture);
    GVariantBuilder seals;
    g_variant_builder_init(&seals, G_VARIANT_TYPE(SEALS_TYPE));
    for (size_t i = 0; capture->seals && i < g_variant_n_children(capture->seals); i++) {
        g_autoptr(GVariant) seal = g_variant_get_child_value(capture->seals, i);
        g_variant_builder_add_value(&seals, seal);
    }
    bool is_finished = !(capture->manifest.flags & MANIFEST_SUPERVISED) || capture->manifest.first_end_ns;
    is_finished &= !capture->is_live && capture->unrecorded_launches->len == 0;
    /* Nothing shows whether a child is still to join. */
    is_finished &= !capture_is_from_windows(capture);
    EACH_POINTER (struct process, process, capture->processes)
        is_finished &= !process->is_in_use;
    EACH_POINTER (struct process, process, capture->processes) {
        /* Under a ring, the processes that are still running may shorten this image or remove it. */
        bool may_change = process->is_in_use || (process->file.header.ring_size && !is_finished);
        if (!may_change && !g_hash_table_contains(earlier, process->file_name))
            g_variant_builder_add_value(&seals, process_make_seal(process));
    }
    if (is_finished && capture->has_manifest && !g_hash_table_contains(earlier, MANIFEST_FILE))
        g_variant_builder_add(&seals, "(^ayta(tt))", MANIFEST_FILE, manifest_checksum(capture), NULL);
    return g_variant_builder_end(&seals);
}

bool process_is_exact(const struct process *process)
{
    const struct thinning *thinning = &process->file.header.thinning;
    return process->file.status == PREAMBLE_VALID && thinning->mean_bytes == 0 && thinning->call_weight == 0;
}

bool capture_is_exact(const struct capture *capture)
{
    EACH_POINTER (struct process, process, capture->processes)
        if (!process_is_exact(process))
            return false;
    return true;
}

void totals_add(struct totals *sum, const struct totals *part)
{
    sum->calls += part->calls;
    sum->samples += part->samples;
    sum->frees += part->frees;
    sum->count += part->count;
    sum->bytes += part->bytes;
    sum->custom_samples += part->custom_samples;
    sum->mappings += part->mappings;
    sum->unfinished_watches += part->unfinished_watches;
    sum->deep_stacks += part->deep_stacks;
    sum->broken_stacks += part->broken_stacks;
    sum->lost_chunks += part->lost_chunks;
    sum->stall_ns += part->stall_ns;
}
