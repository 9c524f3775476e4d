#include "tool/capture/lineage.h"

#include <string.h>
#include <sys/wait.h>

#include "os/clock.h"
#include "os/process.h"
#include "tool/capture/formatting.h"
#include "tool/capture/process.h"

#define LOADING_NS 1000000000

struct launch {
    struct launch_note note;
    struct process *by;
    const char *path;
};

static GArray *read_launches(struct process *process)
{
    GArray *launches = g_array_new(FALSE, FALSE, sizeof(struct launch));
    for (guint i = 0; i < process->file.blocks->len; i++) {
        const struct block_entry *block = &g_array_index(process->file.blocks, struct block_entry, i);
        struct launch launch = {.by = process};
        if (block->header.kind != BLOCK_LAUNCH || block->header.length < sizeof launch.note)
            continue;
        memcpy(&launch.note, block->payload, sizeof launch.note);
        launch.path = intern_printable(text_of((const char *)block->payload + sizeof launch.note));
        if (!launch.note.failed) {
            g_array_append_val(launches, launch);
            continue;
        }
        for (guint tried = launches->len; tried-- > 0;) {
            if (g_array_index(launches, struct launch, tried).note.pid == launch.note.pid) {
                g_array_remove_index(launches, tried);
                break;
            }
        }
    }
    return launches;
}

static bool has_image_since(const GPtrArray *same_pid, uint64_t time_ns)
{
    const struct process *last = same_pid ? same_pid->pdata[same_pid->len - 1] : NULL;
    return last && (last->start_ns >= time_ns || last->file.status != PREAMBLE_VALID);
}

static bool is_recent(uint64_t time_ns, uint64_t seen_ns)
{
    return seen_ns && time_ns + LOADING_NS > seen_ns;
}

/* While the only process is in exec, nothing holds the capture's lock, so test whether the process itself exists. */
static bool may_be_loading(const struct capture *capture, uint32_t pid, uint64_t time_ns)
{
    return pid && !capture_is_from_windows(capture) && is_recent(time_ns, capture->opened_ns) &&
           time_ns < os_monotonic_ns() && !os_process_has_ended(pid);
}

static void note_unrecorded(struct process *process, const struct launch *launch, bool has_grown)
{
    struct capture *capture = process->capture;
    const struct launch_note *note = &launch->note;
    /* A program that links the library, rather than preloading it, is not expected to have its children recorded. */
    bool is_loss = (process->file.header.flags & IMAGE_PRELOADED) ||
                   (note->pid == capture->manifest.first_pid && !process_was_attached(process));
    bool is_pending = is_recent(note->time_ns, capture->manifest.snapshot_ns);
    if (process_was_attached(process)) {
        is_pending = false; /* the new program does not load the library */
    } else if (!capture->manifest.snapshot_ns) {
        is_pending = may_be_loading(capture, note->pid, note->time_ns) ||
                     (has_grown && is_recent(note->time_ns, capture->opened_ns));
        capture->is_growing |= is_pending && is_loss;
    }
    g_array_append_val(capture->unrecorded_launches, ((struct unrecorded_launch){launch->path, is_loss, is_pending}));
}

static void follow_launches(struct process *process, GHashTable *by_pid, bool has_grown)
{
    g_autoptr(GArray) launches = read_launches(process);
    for (guint i = 0; i < launches->len; i++) {
        const struct launch *launch = &g_array_index(launches, struct launch, i);
        if (launch->note.pid == process->pid &&
            (process->ending == ENDING_UNKNOWN || process->ending == ENDING_SNAPSHOT)) {
            process->ending = ENDING_EXEC;
            process->exec_path = launch->path;
            process->end_ns = MAX(process->end_ns, launch->note.time_ns);
        }
        bool may_be_dropped = launch->note.time_ns <= process->capture->manifest.ring.dropped_until_ns;
        if (!may_be_dropped &&
            !has_image_since(g_hash_table_lookup(by_pid, GUINT_TO_POINTER(launch->note.pid)), launch->note.time_ns))
            note_unrecorded(process, launch, has_grown);
    }
}

static void read_ending_from_header(struct process *process)
{
    const struct image_header *header = &process->file.header;
    process->ending = header->end_kind == END_EXIT       ? ENDING_EXIT
                      : header->end_kind == END_CLOSED   ? ENDING_CLOSED
                      : header->end_kind == END_SNAPSHOT ? ENDING_SNAPSHOT
                                                         : ENDING_UNKNOWN;
    process->ending_code = header->exit_status;
}

/* `run` saved the first process's wait status. Its pid may have been reused since, so the status belongs to the last
 * image that started before the process ended. */
static void read_ending_from_wait_status(struct capture *capture, const GPtrArray *same_pid)
{
    const struct manifest *manifest = &capture->manifest;
    struct process *last = NULL;
    if (same_pid && manifest->first_end_ns)
        EACH_POINTER (struct process, process, same_pid)
            if (process->start_ns <= manifest->first_end_ns)
                last = process;
    /* `attach` is not the parent, and has no status. */
    if (!last || last->ending == ENDING_EXEC || last->ending == ENDING_CLOSED || process_was_attached(last))
        return;
    int status = (int)manifest->first_wait_status;
    if (last->ending != ENDING_EXIT)
        last->end_ns = MAX(last->end_ns, manifest->first_end_ns);
    last->ending = WIFSIGNALED(status) ? ENDING_SIGNAL : ENDING_EXIT;
    last->ending_code = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
}

/* The lock is not enough to tell, because a process that has ended holds it until its memory has been freed. */
static bool awaits_image(const struct capture *capture)
{
    const struct manifest *manifest = &capture->manifest;
    if (!capture->is_live || !capture->has_manifest)
        return false;
    if (capture->processes->len == 0)
        return manifest->obstacle == OBSTACLE_NONE && may_be_loading(capture, manifest->first_pid, manifest->start_ns);
    const struct process *newest = capture->processes->pdata[capture->processes->len - 1];
    return manifest->last_fork_ns > newest->start_ns;
}

void lineage_trace(struct capture *capture)
{
    g_autoptr(GHashTable) by_pid = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    bool has_grown = capture->is_growing;
    EACH_POINTER (struct process, process, capture->processes) {
        GPtrArray *same_pid = g_hash_table_lookup(by_pid, GUINT_TO_POINTER(process->pid));
        if (!same_pid)
            g_hash_table_insert(by_pid, GUINT_TO_POINTER(process->pid), same_pid = g_ptr_array_new());
        g_ptr_array_add(same_pid, process);
        read_ending_from_header(process);
    }
    EACH_POINTER (struct process, process, capture->processes) {
        follow_launches(process, by_pid, has_grown);
        GPtrArray *same_pid = g_hash_table_lookup(by_pid, GUINT_TO_POINTER(process->pid));
        guint position = 0;
        g_ptr_array_find(same_pid, process, &position);
        /* The last image keeps the real pid, since the earlier ones are usually wrappers that exec the real program. */
        process->shown_pid = process->pid + (position + 1 == same_pid->len ? 0 : (position + 1) * REPEATED_ID_STEP);
        if (process->ending == ENDING_UNKNOWN && process->is_in_use && !capture_is_from_windows(capture))
            process->ending = ENDING_RUNNING;
    }
    capture->is_growing |= awaits_image(capture);
    capture->is_live |= capture->is_growing;
    read_ending_from_wait_status(capture, g_hash_table_lookup(by_pid, GUINT_TO_POINTER(capture->manifest.first_pid)));
    EACH_POINTER (struct process, process, capture->processes) {
        const struct image_header *header = &process->file.header;
        if (header->stop_reason != STOP_NONE && header->stop.ticks)
            process->end_ns = MIN(process->end_ns, header->stop.ns);
    }
}
