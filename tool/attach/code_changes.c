#include "tool/attach/code_changes.h"

#include <errno.h>
#include <string.h>

#include "os/clock.h"
#include "tool/attach/injection.h"
#include "tool/attach/unwinder.h"
#include "tool/process/memory.h"
#include "tool/process/stop.h"

enum { MAX_CHANGES = 1 << 26, BATCH_SIZE = 4096 };

struct job {
    const struct target *target;
    GArray *changes; /* by address */
    GArray *unsafe_ranges;
    struct unwinder *unwinder;
};

static const struct code_change *change_at(const struct job *job, guint index)
{
    return &g_array_index(job->changes, struct code_change, index);
}

static int compare_changes(const void *first, const void *second)
{
    const struct code_change *a = first, *b = second;
    return (a->address > b->address) - (a->address < b->address);
}

static bool is_covered(const struct job *job, uint64_t pc)
{
    for (guint i = 0; i < job->unsafe_ranges->len; i++) {
        struct unsafe_range range = g_array_index(job->unsafe_ranges, struct unsafe_range, i);
        if (pc >= range.start && pc < range.end)
            return true;
    }
    return false;
}

/* Only a signal can leave a thread with a way back into the changed bytes. The stack is unwound only if the far
 * cheaper search finds one, which may be left over from long ago. */
static bool is_in_the_way(const struct job *job, const struct traced_thread *thread, const GArray *mappings)
{
    if (is_covered(job, thread->pc))
        return true;
    g_autoptr(GArray) interrupted = injection_interrupted_places(job->target, thread, mappings);
    bool may_be = false;
    for (guint i = 0; i < interrupted->len; i++)
        may_be |= is_covered(job, g_array_index(interrupted, uint64_t, i));
    if (!may_be)
        return false;
    unwinder_update(job->unwinder, thread);
    g_autoptr(GArray) frames = unwinder_frames(job->unwinder, thread);
    bool has_started_in_libc = false;
    for (guint i = 0; i < frames->len; i++) {
        const struct remote_frame *frame = &g_array_index(frames, struct remote_frame, i);
        if (frame->is_signal_frame && is_covered(job, frame->pc))
            return true;
        has_started_in_libc |=
            i > 1 && i + 2 >= frames->len && !frame->is_signal_frame && code_range_holds(job->target->libc, frame->pc);
    }
    return !has_started_in_libc;
}

static bool is_any_in_the_way(const struct job *job, const struct stopped_process *process)
{
    g_autoptr(GArray) mappings = process_mappings(process->pid);
    for (guint i = 0; i < process->threads->len; i++)
        if (is_in_the_way(job, &g_array_index(process->threads, struct traced_thread, i), mappings))
            return true;
    return false;
}

static bool is_loaded(const struct job *job, const struct code_change *change)
{
    uint64_t unloaded = 1;
    process_memory_read(job->target->memory, change->unloaded_at, &unloaded, sizeof unloaded);
    return !unloaded;
}

/* One read and one write for the changes from `first` up to `end`, which are close together in one module. */
static bool write_batch(const struct job *job, guint first, guint end, bool of_islands)
{
    uint8_t code[BATCH_SIZE + JUMP_SIZE];
    uint64_t start = change_at(job, first)->address;
    size_t size = change_at(job, end - 1)->address + change_at(job, end - 1)->size - start;
    if (!is_loaded(job, change_at(job, first)) || process_memory_read(job->target->memory, start, code, size) != size)
        return true;
    bool has_changed = false;
    for (guint i = first; i < end; i++) {
        const struct code_change *change = change_at(job, i);
        if (change->is_island == of_islands &&
            memcmp(code + (change->address - start), change->from, change->size) == 0) {
            memcpy(code + (change->address - start), change->to, change->size);
            has_changed = true;
        }
    }
    return !has_changed || process_memory_write(job->target->memory, start, code, size);
}

static bool write_all(const struct job *job, bool of_islands)
{
    for (guint first = 0, end = 0; first < job->changes->len; first = end) {
        const struct code_change *head = change_at(job, first);
        while (end < job->changes->len && change_at(job, end)->address - head->address < BATCH_SIZE &&
               change_at(job, end)->unloaded_at == head->unloaded_at)
            end++;
        if (!write_batch(job, first, end, of_islands))
            return false;
    }
    return true;
}

static bool read_list(const struct job *job, uint64_t address, uint64_t count, GArray *list)
{
    g_array_set_size(list, (guint)MIN(count, MAX_CHANGES));
    size_t size = (size_t)list->len * g_array_get_element_size(list);
    return process_memory_read(job->target->memory, address, list->data, size) == size;
}

static bool read_changes(struct job *job, const struct code_changes *changes)
{
    if (!read_list(job, changes->address, changes->count, job->changes) ||
        !read_list(job, changes->unsafe_address, changes->unsafe_count, job->unsafe_ranges))
        return false;
    for (guint i = 0; i < job->changes->len; i++)
        if (change_at(job, i)->size > JUMP_SIZE)
            return false;
    g_array_sort(job->changes, compare_changes);
    return true;
}

static bool stop_and_write(const struct job *job, bool is_removal, uint64_t deadline_ns, struct error *error)
{
    for (uint64_t now; (now = os_monotonic_ns()) < deadline_ns; g_usleep(200)) {
        struct stopped_process process;
        if (!process_stop(&process, job->target->pid, deadline_ns - now, error))
            return false;
        bool is_clear = !is_any_in_the_way(job, &process);
        /* An island is there for as long as any jump leads to it, so the code is sound even if we die halfway. */
        bool is_written = is_clear && write_all(job, !is_removal) && write_all(job, is_removal);
        int cause = errno;
        process_resume(&process);
        if (is_clear)
            return is_written || error_set(error, "its code cannot be changed: %s", g_strerror(cause));
    }
    return error_set(error, "some thread was always inside the instructions to be patched");
}

bool code_changes_apply(const struct target *target, const struct code_changes *changes, uint64_t deadline_ns,
                        struct error *error)
{
    if (changes->count == 0)
        return true;
    struct job job = {target, g_array_new(FALSE, FALSE, sizeof(struct code_change)),
                      g_array_new(FALSE, FALSE, sizeof(struct unsafe_range)), unwinder_new()};
    bool is_done = read_changes(&job, changes) ? stop_and_write(&job, changes->is_removal, deadline_ns, error)
                                               : error_set(error, "its list of patches cannot be read");
    unwinder_free(job.unwinder);
    g_array_unref(job.changes);
    g_array_unref(job.unsafe_ranges);
    return is_done;
}
