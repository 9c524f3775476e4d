#include "tool/attach/safe_point.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "os/clock.h"
#include "tool/attach/injection.h"
#include "tool/attach/unwinder.h"
#include "tool/process/memory.h"
#include "tool/process/permission.h"

/* libc has at most this many frames below main, a thread's function or a fiber's. */
enum { START_UP_FRAMES = 2 };

struct search {
    const struct target *target;
    struct unwinder *unwinder;
    uint64_t deadline_ns;
    GHashTable *refused_waits; /* for each thread, the stack pointer of a wait in which it was found unsafe */
};

/* Calls in which libc waits for the program's sake, and that can start again with nothing lost. */
static bool is_plain_wait(const struct target *target, const struct blocked_call *call)
{
    static const long waits[] = {
#ifdef SYS_poll
        SYS_poll,
        SYS_select,
        SYS_epoll_wait,
        SYS_pause,
#endif
        SYS_ppoll,
        SYS_pselect6,
        SYS_epoll_pwait,
        SYS_epoll_pwait2,
        SYS_read,
        SYS_readv,
        SYS_accept,
        SYS_accept4,
        SYS_nanosleep,
        SYS_clock_nanosleep,
        SYS_restart_syscall,
        SYS_rt_sigsuspend,
        SYS_rt_sigtimedwait,
        SYS_wait4,
        SYS_waitid,
        SYS_msgrcv,
        SYS_mq_timedreceive,
        SYS_semop,
        SYS_semtimedop,
        SYS_flock,
        SYS_fcntl,
        SYS_io_getevents,
        SYS_io_pgetevents,
        SYS_io_uring_enter,
        SYS_connect};
    const uint64_t *arguments = call->arguments;
    switch (call->number) {
    case SYS_futex:
        /* libc's own locks use the plain FUTEX_WAIT. Condition variables, semaphores and joins do not. */
        return (arguments[1] & (uint32_t)FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET ||
               (!target->has_own_malloc &&
                (code_range_holds(target->syscall_function, call->pc) || !code_range_holds(target->libc, call->pc)));
    /* If part of the data has been transferred, a stop makes these return early. */
    case SYS_write:
        return arguments[2] <= PIPE_BUF;
    case SYS_recvfrom:
        return !(arguments[3] & MSG_WAITALL);
    case SYS_recvmsg:
        return !(arguments[2] & MSG_WAITALL);
    default:
        for (size_t i = 0; i < G_N_ELEMENTS(waits); i++)
            if (waits[i] == call->number)
                return true;
        return false;
    }
}

static bool is_locking_code(const struct target *target, uint64_t pc)
{
    for (guint i = 0; i < target->locking_code->len; i++)
        if (code_range_holds(g_array_index(target->locking_code, struct code_range, i), pc))
            return true;
    return false;
}

/* The frames are those of a wait in libc, if any; then the program's; then those that started the thread. */
static bool are_safe_frames(const struct target *target, const GArray *frames, bool is_waiting, bool *is_whole)
{
    guint in_program = 0, starting = 0, after_start = 0;
    for (guint i = 0; i < frames->len; i++) {
        const struct remote_frame *frame = &g_array_index(frames, struct remote_frame, i);
        if (frame->is_signal_frame || is_locking_code(target, frame->pc))
            return false;
        if (!code_range_holds(target->libc, frame->pc))
            ++*(starting ? &after_start : &in_program);
        else if (after_start || (in_program == 0 && !is_waiting))
            return false;
        else
            starting += in_program > 0;
    }
    *is_whole = starting > 0;
    return in_program > 0 && starting <= START_UP_FRAMES && after_start <= 1; /* that one is _start */
}

/* The code that --trace adds may be part of malloc. It starts with a pointer into our library. */
static bool is_trampoline(const struct target *target, const struct process_mapping *code)
{
    uint64_t first_word = 0;
    if (code && code->is_executable && !code->inode)
        process_memory_read(target->memory, code->start, &first_word, sizeof first_word);
    return is_locking_code(target, first_word);
}

/* Beyond code that has no unwind tables, there could be a signal that interrupted malloc. */
static bool may_be_in_handler(const struct target *target, const struct traced_thread *thread, const GArray *mappings)
{
    g_autoptr(GArray) interrupted = injection_interrupted_places(target, thread, mappings);
    return interrupted->len > 0;
}

static bool has_trampoline(const struct target *target, const GArray *frames, const GArray *mappings)
{
    for (guint i = 0; target->library_name && i < frames->len; i++)
        if (is_trampoline(target, process_mapping_at(mappings, g_array_index(frames, struct remote_frame, i).pc)))
            return true;
    return false;
}

static bool has_room(const struct traced_thread *thread, const struct process_mapping *stack)
{
    /* The main stack grows when it is written. */
    return stack && stack->is_writable &&
           (g_str_equal(stack->path, "[stack]") || thread->sp - stack->start >= injection_stack_need(thread));
}

static bool is_safe(const struct search *search, const struct traced_thread *thread)
{
    const struct target *target = search->target;
    struct blocked_call call;
    bool is_waiting = injection_interrupted_call(thread, &call) && is_plain_wait(target, &call);
    if (thread->is_suspended || is_locking_code(target, thread->pc) ||
        (!is_waiting && (target->has_own_malloc || code_range_holds(target->libc, thread->pc))))
        return false;
    unwinder_update(search->unwinder, thread);
    g_autoptr(GArray) frames = unwinder_frames(search->unwinder, thread);
    bool is_whole;
    if (!are_safe_frames(target, frames, is_waiting, &is_whole))
        return false;
    g_autoptr(GArray) mappings = process_mappings(thread->tid);
    return has_room(thread, process_mapping_at(mappings, thread->sp)) && !has_trampoline(target, frames, mappings) &&
           (is_whole || !may_be_in_handler(target, thread, mappings)) && target_is_current(target);
}

/* A stop starts a timeout afresh, so a thread is not disturbed in a wait that is known to be of no use. */
static bool is_worth_stopping(const struct search *search, pid_t tid, bool wants_waiting)
{
    struct blocked_call call;
    if (!proc_blocked_call(tid, &call))
        return !wants_waiting && !search->target->has_own_malloc;
    if (!wants_waiting || proc_state(tid) != 'S' || !is_plain_wait(search->target, &call) ||
        g_hash_table_lookup(search->refused_waits, GINT_TO_POINTER(tid)) == GSIZE_TO_POINTER(call.sp))
        return false;
    g_hash_table_insert(search->refused_waits, GINT_TO_POINTER(tid), GSIZE_TO_POINTER(call.sp));
    return true;
}

enum attempt { ATTEMPT_FOUND, ATTEMPT_MISSED, ATTEMPT_REFUSED };

static enum attempt try_thread(const struct search *search, pid_t tid, struct traced_thread *thread,
                               struct error *error)
{
    if (!thread_interrupt(thread, tid)) {
        int cause = errno;
        if (!proc_state(tid))
            return ATTEMPT_MISSED;
        process_explain_refusal(tid, cause, error);
        return ATTEMPT_REFUSED;
    }
    if (thread_wait(thread, search->deadline_ns) && is_safe(search, thread))
        return ATTEMPT_FOUND;
    /* It may have left its wait before the stop, and that wait is then still untried. */
    struct blocked_call call;
    if (!injection_interrupted_call(thread, &call))
        g_hash_table_remove(search->refused_waits, GINT_TO_POINTER(tid));
    thread_release(thread);
    return ATTEMPT_MISSED;
}

/* Waiting threads come first. They are the least likely to hold a lock of the program's, or to be missed meanwhile. */
static enum attempt try_all(const struct search *search, struct traced_thread *thread, struct error *error)
{
    g_autoptr(GArray) tids = proc_threads(search->target->pid);
    enum attempt result = ATTEMPT_MISSED;
    for (guint i = 0; i < 2 * tids->len && result == ATTEMPT_MISSED; i++) {
        pid_t tid = g_array_index(tids, pid_t, i % tids->len);
        if (is_worth_stopping(search, tid, i < tids->len))
            result = try_thread(search, tid, thread, error);
    }
    return result;
}

static bool explain_failure(const struct target *target, struct error *error)
{
    if (!target_is_current(target))
        return error_set(error, proc_live_thread(target->pid) ? "it has started another program" : "it has ended");
    if (proc_state(proc_live_thread(target->pid)) == 'T')
        return error_set(error, "it is stopped; let it continue first");
    return error_set(error, "%s, where it is safe to enter; try again, or give a longer --timeout",
                     target->has_own_malloc
                         ? "it has an allocator linked in, and no thread was found waiting in a system call"
                         : "no thread was found outside libc, the loader, the allocator and signal handlers");
}

bool safe_point_find(const struct target *target, uint64_t deadline_ns, bool (*is_cancelled)(void),
                     struct traced_thread *thread, struct error *error)
{
    struct search search = {target, unwinder_new(), deadline_ns, g_hash_table_new(NULL, NULL)};
    enum attempt result;
    while ((result = try_all(&search, thread, error)) == ATTEMPT_MISSED && os_monotonic_ns() < deadline_ns &&
           target_is_current(target) && !(is_cancelled && is_cancelled()))
        g_usleep(100);
    unwinder_free(search.unwinder);
    g_hash_table_unref(search.refused_waits);
    return result == ATTEMPT_MISSED ? explain_failure(target, error) : result == ATTEMPT_FOUND;
}
