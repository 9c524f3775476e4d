#include "tool/process/stop.h"

#include <errno.h>
#include <unistd.h>

#include "os/clock.h"
#include "tool/process/memory.h"
#include "tool/process/permission.h"

static struct traced_thread *thread_at(const struct stopped_process *process, guint index)
{
    return &g_array_index(process->threads, struct traced_thread, index);
}

static bool interrupt_new_threads(struct stopped_process *process, GHashTable *seen, struct error *error)
{
    g_autoptr(GArray) tids = proc_threads(process->pid);
    for (guint i = 0; i < tids->len; i++) {
        pid_t tid = g_array_index(tids, pid_t, i);
        struct traced_thread thread;
        if (!g_hash_table_add(seen, GINT_TO_POINTER(tid)))
            continue;
        if (thread_interrupt(&thread, tid)) {
            g_array_append_val(process->threads, thread);
            continue;
        }
        int cause = errno;
        if (proc_state(tid))
            return process_explain_refusal(tid, cause, error);
    }
    return true;
}

/* A thread that still runs may start another, so this goes on until a listing shows nothing new. */
static bool stop_threads(struct stopped_process *process, pid_t spared, uint64_t deadline_ns, struct error *error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_hash_table_add(seen, GINT_TO_POINTER(spared));
    for (;;) {
        guint seen_before = g_hash_table_size(seen);
        guint first_new = process->threads->len;
        if (!interrupt_new_threads(process, seen, error))
            return false;
        if (g_hash_table_size(seen) == seen_before)
            return process->threads->len > 0 || spared || error_set(error, "it has ended");
        for (guint i = process->threads->len; i-- > first_new;) {
            if (thread_wait(thread_at(process, i), deadline_ns))
                continue;
            if (thread_at(process, i)->state != THREAD_RELEASED)
                return error_set(error, "its thread %d did not stop in time", (int)thread_at(process, i)->tid);
            g_array_remove_index(process->threads, i);
        }
    }
}

bool process_stop_others(struct stopped_process *process, pid_t pid, pid_t spared, uint64_t timeout_ns,
                         struct error *error)
{
    *process = (struct stopped_process){pid, g_array_new(FALSE, FALSE, sizeof(struct traced_thread)), -1};
    if (stop_threads(process, spared, os_monotonic_ns() + timeout_ns, error)) {
        process->memory = process_memory_open(pid);
        if (process->memory >= 0)
            return true;
        process_explain_refusal(pid, errno, error);
    }
    process_resume(process);
    return false;
}

bool process_stop(struct stopped_process *process, pid_t pid, uint64_t timeout_ns, struct error *error)
{
    return process_stop_others(process, pid, 0, timeout_ns, error);
}

void process_resume(struct stopped_process *process)
{
    /* One that has not stopped yet may be waiting for the others. The main thread comes last, since the end of a killed
     * process is reported only after that of its other threads. */
    for (guint i = process->threads->len; i-- > 0;)
        if (thread_wait(thread_at(process, i), 0))
            thread_release(thread_at(process, i));
    for (guint i = process->threads->len; i-- > 0;)
        thread_release(thread_at(process, i));
    g_clear_pointer(&process->threads, g_array_unref);
    if (process->memory >= 0)
        close(process->memory);
}
