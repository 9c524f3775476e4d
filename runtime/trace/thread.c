#include "runtime/trace/thread.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "os/critical.h"
#include "os/fork_page.h"
#include "os/lock.h"
#include "os/memory.h"
#include "os/process.h"
#include "runtime/output/phase.h"

enum { FIRST_SPAN_CAPACITY = 1024, MAX_LIVENESS_CHECKS = 8 };

OS_THREAD_LOCAL struct thread *current_thread;

static struct os_lock lock;
static struct thread *pool[MAX_THREADS];
static _Atomic bool has_ended[MAX_THREADS];
static uint32_t pool_size;

static pthread_key_t end_key;
static void (*end_handler)(struct thread *);

static void run_end_handler(void *state)
{
    struct thread *thread = state;
    end_handler(thread);
    has_ended[thread->index] = true;
}

static bool is_dead(const struct thread *thread, uint32_t process_id)
{
    /* After a fork, one of the parent's states is still in use under the parent's thread id, so those are never
     * reused. */
    return thread->generation == os_generation() && !os_thread_exists(process_id, thread->kernel_id);
}

static struct thread *find_dead(uint32_t process_id)
{
    static uint32_t next_index;
    int checks = 0;
    for (uint32_t i = 0; i < pool_size && checks < MAX_LIVENESS_CHECKS; i++) {
        uint32_t index = (next_index + i) % pool_size;
        /* The first is checked regardless: a thread that attaches in its last destructor never reports its end. */
        if (i > 0 && !LOAD_RELAXED(has_ended[index]))
            continue;
        if (is_dead(pool[index], process_id)) {
            next_index++;
            (void)LOAD_ACQUIRE(pool[index]->guard_sp); /* pairs with the end of its last event */
            return pool[index];
        }
        checks++;
    }
    next_index++;
    return NULL;
}

static struct thread *add_state(void)
{
    struct thread *thread = pool_size < MAX_THREADS ? os_map(sizeof *thread) : NULL;
    struct open_span *spans = thread ? os_map(FIRST_SPAN_CAPACITY * sizeof *spans) : NULL;
    if (!spans) {
        os_unmap(thread, sizeof *thread);
        return NULL;
    }
    thread->spans = spans;
    thread->last_span = spans + FIRST_SPAN_CAPACITY - 1;
    thread->index = pool_size;
    thread->calls.thread = thread;
    thread->samples = &thread->calls;
    pool[pool_size++] = thread;
    return thread;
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
    has_ended[thread->index] = false;
}

struct thread *thread_attach(void (*on_end)(struct thread *))
{
    os_lock_critical(&lock, LOCK_THREAD_POOL);
    if (!end_handler && pthread_key_create(&end_key, run_end_handler) == 0)
        end_handler = on_end;
    /* A signal handler may have done this just before the critical section began. */
    if (!current_thread) {
        uint32_t process_id = (uint32_t)getpid();
        bool is_vfork_child = phase_now() == PHASE_RECORDING && process_id != image.pid;
        struct thread *thread = is_vfork_child ? NULL : find_dead(process_id);
        if (thread || (thread = add_state())) {
            reset(thread, is_vfork_child ? os_recorded_thread_id() : os_thread_id());
            current_thread = thread;
        }
    }
    bool has_key = end_handler != NULL;
    os_unlock(&lock);
    if (current_thread && has_key)
        pthread_setspecific(end_key, current_thread);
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
    os_lock_critical(&lock, LOCK_THREAD_POOL);
    for (uint32_t i = 0; i < pool_size; i++)
        visit(pool[i]);
    os_unlock_critical(&lock);
}

void thread_replace_buffer(struct stream_writer *writer, struct thread_buffer buffer)
{
    os_lock_critical(&lock, LOCK_THREAD_POOL);
    struct thread_buffer old = writer->buffer;
    writer->buffer = buffer;
    os_unlock(&lock);
    os_unmap(old.header, old.size);
    os_critical_leave();
}
