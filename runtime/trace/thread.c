#include "runtime/trace/thread.h"

#include <string.h>

#include "os/critical.h"
#include "os/fork_page.h"
#include "os/lock.h"
#include "os/memory.h"
#include "os/process.h"
#include "runtime/output/phase.h"

enum { MAX_LIVENESS_CHECKS = 8 };

OS_THREAD_LOCAL struct thread *current_thread_tls;

static struct os_lock lock;
static struct os_arena arena;
static struct thread *all_states;
/* Threads that have reported their end, oldest first. Each may still be running its last destructors. */
static struct thread *first_ended, *last_ended;

static void (*end_handler)(struct thread *);

static void lock_pool(void)
{
    if (!os_lock_critical(&lock, LOCK_THREAD_POOL)) {
        arena = (struct os_arena){0};
        first_ended = NULL;
    }
}

static void queue_as_ended(struct thread *thread)
{
    thread->next_ended = NULL;
    *(first_ended ? &last_ended->next_ended : &first_ended) = thread;
    last_ended = thread;
}

static void run_end_handler(void *state)
{
    struct thread *thread = state;
    end_handler(thread);
    lock_pool();
    if (!thread->has_ended)
        queue_as_ended(thread);
    thread->has_ended = true;
    os_unlock_critical(&lock);
}

/* After a fork, one of the parent's states is still in use under the parent's thread id, so those are never reused. */
static bool is_reusable(const struct thread *thread)
{
    return thread->generation == os_generation();
}

static bool is_dead(const struct thread *thread, uint32_t process_id)
{
    /* The caller has no state yet, so one with its id is a dead thread's. Windows reuses ids at once. */
    if (!is_reusable(thread) ||
        (os_thread_exists(process_id, thread->kernel_id) && thread->kernel_id != os_thread_id()))
        return false;
    (void)LOAD_ACQUIRE(thread->guard_sp); /* pairs with the end of its last event */
    return true;
}

static struct thread *find_dead(uint32_t process_id)
{
    const struct thread *first_running = NULL;
    for (int checks = 0; first_ended && first_ended != first_running && checks < MAX_LIVENESS_CHECKS; checks++) {
        struct thread *thread = first_ended;
        first_ended = thread->next_ended;
        if (is_dead(thread, process_id))
            return thread;
        if (!is_reusable(thread))
            continue;
        queue_as_ended(thread);
        first_running = first_running ? first_running : thread;
    }
    /* A thread that attaches in its last destructor never reports its end, so the others are checked in turn. */
    static struct thread *cursor;
    cursor = cursor && cursor->next_state ? cursor->next_state : all_states;
    return cursor && !cursor->has_ended && is_dead(cursor, process_id) ? cursor : NULL;
}

static struct thread *add_state(void)
{
    struct thread *thread = os_arena_take(&arena, sizeof *thread);
    if (!thread)
        return NULL;
    thread->spans = thread->first_spans;
    thread->last_span = thread->spans + COUNT_OF(thread->first_spans) - 1;
    thread->calls.thread = thread;
    thread->samples = &thread->calls;
    thread->next_state = all_states;
    SIGNAL_FENCE(); /* another thread may fork at any moment */
    return all_states = thread;
}

/* The buffer stays. The previous thread's records in it are written out when the next stream starts. */
static void reset(struct thread *thread, uint32_t kernel_id)
{
    thread->fast_epoch = EPOCH_NEVER;
    thread->guard_sp = 0;
    thread->top = thread->spans;
    thread->fiber_index = 0;
    thread->fiber_id = thread->own_stack_low = thread->own_stack_high = 0;
    thread->generation = os_generation();
    thread->stream = 0;
    thread->kernel_id = kernel_id;
    thread->has_given_id = thread->skips_calls = thread->may_have_thrown = false;
    thread->name[0] = '\0';
    thread->readable = (struct readable_range){0};
    thread->deferred_count = thread->manual_depth = 0;
    thread->watch.is_open = thread->watch.is_undecided = false;
    thread->has_ended = false;
}

struct thread *thread_attach(void (*on_end)(struct thread *))
{
    lock_pool();
    if (!end_handler && os_set_thread_end_handler(run_end_handler))
        end_handler = on_end;
    /* A signal handler may have done this just before the critical section began. */
    if (!current_thread) {
        uint32_t process_id = os_process_id();
        bool is_vfork_child = phase_now() == PHASE_RECORDING && process_id != image.pid;
        struct thread *thread = is_vfork_child ? NULL : find_dead(process_id);
        if (thread || (thread = add_state())) {
            reset(thread, is_vfork_child ? os_recorded_thread_id() : os_thread_id());
            current_thread = thread;
            os_set_unless_critical(thread);
        }
    }
    bool has_handler = end_handler != NULL;
    os_unlock(&lock);
    if (current_thread && has_handler)
        os_watch_thread_end(current_thread);
    os_critical_leave();
    return current_thread;
}

void thread_adopt(struct thread *thread)
{
    thread->kernel_id = os_thread_id();
    SIGNAL_FENCE();
    thread->generation = os_generation();
}

void thread_visit_all(void (*visit)(struct thread *))
{
    lock_pool();
    for (struct thread *thread = all_states; thread; thread = thread->next_state)
        visit(thread);
    os_unlock_critical(&lock);
}

void thread_replace_buffer(struct stream_writer *writer, struct thread_buffer buffer)
{
    lock_pool();
    struct thread_buffer old = writer->buffer;
    writer->buffer = buffer;
    os_unlock(&lock);
    os_unmap(old.header, old.size);
    os_critical_leave();
}
