/* All that the library keeps for one thread. Only that thread touches it, unless it is dead or a field says so.
 * Memory from mmap only. Signal-safe: what takes a lock does so in a critical section. */
#pragma once

#include "backtrace/stack_table.h"
#include "format/record.h"
#include "os/lock.h"
#include "os/memory.h"
#include "os/thread_usage.h"
#include "runtime/output/image_file.h"
#include "runtime/output/phase.h"

enum { FIRST_SPAN_CAPACITY = 64, MAX_DEFERRED_CALLS = 4096, NAME_CAPACITY = 256 };
enum { MAX_HIDDEN_MANUAL_SPANS = 1024, MAX_RECALLED_MANUAL_SPANS = 64 };

enum span_kind {
    OPEN_CALL,
    OPEN_SCOPE,
    OPEN_MANUAL, /* belongs to no frame, and carries the frame of the span below it */
    OPEN_FIBER,  /* invisible: the spans above it are on another stack than those below */
};

/* A position that a stream can be rewound to. */
struct stream_mark {
    uint64_t ticks, function;
    uint32_t length, sequence;
};

/* Set only under a call filter. */
struct span_filtering {
    uint64_t start_ticks;
    struct traced_function *function; /* or NULL */
    struct stream_mark before;
    bool may_rewind;
    bool is_watched; /* the outermost watched span */
    bool is_resumed;
};

/* A frame is identified by its CFA (its caller's stack pointer) and its return address. */
struct open_span {
    uintptr_t id; /* the function, or the name; 0 if a manual span's was not kept */
    uintptr_t return_address;
    uintptr_t sp;
    uintptr_t cfa; /* 0 if the code has no unwind tables */
    uint32_t hook; /* the low half of the address that opened it, which tells inlined calls in one frame apart */
    uint8_t kind;
    /* Open calls of the same function that are not recorded: those inlined into it, and those in deeper frames. */
    uint8_t inlined_recursions;
    uint16_t deeper_recursions; /* stays at UINT16_MAX once it gets there */
    struct span_filtering filtering;
};

/* A patched function that has jumped to another stays open until that returns. `hook` is then the low half of that. */
static inline bool span_has_left_frame(const struct open_span *span)
{
    return span->sp == span->cfa;
}

/* A call hook that ran in a signal handler while the thread was in the middle of a record. */
struct deferred_call {
    uint64_t ticks;
    uintptr_t function;
    bool is_exit;
};

/* Where a stream's records go. */
struct stream_writer {
    uint32_t fast_limit;         /* a short record may start at any length under this */
    uint32_t capacity;           /* of the current chunk's payload */
    struct thread_buffer buffer; /* others read it at exit and after a fork, under the pool's lock */
    struct thread *thread;
    struct record_state encoder;
};

/* The watched call that a thread is in: see watch.h. */
struct watch {
    bool is_open, is_undecided;
    bool is_inherited; /* it began before a fork, in the parent */
    uint64_t start_ticks;
    uint8_t *held; /* the chunks that it has filled while undecided */
    size_t held_size, held_capacity;
    struct dropped_calls *_Atomic dropped; /* or NULL; others read it at exit */
};

/* A thread's last reading, and when to take the next: see usage.h. Zero is a thread that has had none. */
struct usage_state {
    uint64_t due_ticks, long_gap_ticks, early_due_ticks, cpu_due_ns;
    uint64_t cost_ns;  /* of a reading */
    uint64_t position; /* about how many bytes of calls it had written by then */
    uint64_t ticks, ns, cpu_ns, own_ns;
    struct os_thread_counts counts;
    bool has_other_gap, is_off;
};

/* A thread's samples for the in-memory profile, in time order. A later thread may inherit them with the state. */
struct thread_profile {
    struct os_lock lock; /* any thread may fetch or free them */
    struct profile_block *block;
    struct kept_sample *first, *last;
    size_t count;
    struct thread_profile *next;
    bool is_listed;
};

struct thread {
    /* The call hooks' fast path reads no further than calls.encoder.function, but for usage.due_ticks. */
    _Atomic uint64_t fast_epoch;
    _Atomic uintptr_t guard_sp; /* the re-entrancy guard: its holder's stack pointer, or 0 */
    struct open_span *top;
    struct open_span *last_span; /* the last that there is memory for */
    struct stream_writer calls;

    struct stream_writer *samples; /* `calls`, or `sample_stream` if calls may be removed */
    struct open_span *spans;       /* the first stands for no span, and matches no frame */
    uint32_t fiber_index;          /* of the OPEN_FIBER span, or 0 */
    uintptr_t fiber_id;            /* where that fiber's stack ends, or 0 */
    uintptr_t own_stack_low, own_stack_high;

    struct thread *next_state, *next_ended; /* under the pool's lock, as is has_ended */
    bool has_ended;
    struct thread_profile profile;

    uint32_t serial;
    uint32_t generation;
    uint64_t entered_epoch, noticed_epoch;
    uint32_t stream; /* 0 until it has joined the recording of `serial` */
    uint32_t kernel_id;
    uint32_t given_id;
    bool has_given_id;
    bool skips_calls; /* the program has turned tracing off for it */
    bool is_paused;   /* as of entered_epoch */
    bool may_have_thrown;
    bool backtrace_is_written; /* its last backtrace is that of its last sample record */
    char name[NAME_CAPACITY];

    struct usage_state usage;
    struct watch watch;
    uint32_t manual_depth;                                      /* counts every open manual span, recorded or not */
    uint64_t hidden_manual_spans[MAX_HIDDEN_MANUAL_SPANS / 64]; /* by depth: those that were not recorded */

    struct readable_range readable;
    struct stack_table stacks;
    _Atomic uint32_t deferred_count;
    void *_Atomic deferred;     /* MAX_DEFERRED_CALLS of struct deferred_call, mapped when first needed */
    void *_Atomic manual_names; /* MAX_RECALLED_MANUAL_SPANS of NAME_CAPACITY bytes, likewise */
    struct open_span first_spans[FIRST_SPAN_CAPACITY]; /* `spans`, until more are needed */
    struct backtrace_cache backtrace_cache;            /* also holds the frames of its current sample */

    /* Most threads never touch the pages from here on. */
    struct stream_writer sample_stream;
};

extern OS_THREAD_LOCAL struct thread *current_thread_tls OS_HIDDEN;
#define current_thread OS_THIS_THREAD(current_thread_tls)

/* Gives the calling thread a state, which is a dead thread's if one can be found. NULL if there is none to be had.
 * `on_end` runs when the thread ends. Events may still follow that, so a state is reused only after its death. */
struct thread *thread_attach(void (*on_end)(struct thread *));

/* In a forked child, takes the state over from the thread that forked. */
void thread_adopt(struct thread *thread);

static inline uint32_t thread_span_depth(const struct thread *thread)
{
    return (uint32_t)(thread->top - thread->spans);
}

/* The innermost span that belongs to a frame. */
static inline struct open_span *thread_innermost_call(const struct thread *thread)
{
    struct open_span *span = thread->top;
    while (span->kind == OPEN_MANUAL)
        span--;
    return span;
}

/* A longjmp may have left a scope without our knowing yet, and its name may since have been unmapped. */
static inline const char *span_name_if_readable(const struct open_span *span)
{
    return span->id && os_is_readable(span->id) ? (const char *)span->id : NULL;
}

/* Call when an exception may be leaving frames, some of them without their exit hooks. */
OS_NO_TSAN static inline void thread_note_unwinding(void)
{
    struct thread *thread = current_thread;
    if (thread) {
        thread->may_have_thrown = true;
        STORE_RELAXED(thread->fast_epoch, EPOCH_NEVER);
    }
}

/* For assertions. */
static inline bool thread_holds_guard(const struct thread *thread)
{
    return thread && thread == current_thread && LOAD_RELAXED(thread->guard_sp);
}

static inline bool thread_traces_calls(const struct thread *thread)
{
    return !thread->skips_calls && !thread->is_paused;
}

static inline uint32_t thread_shown_id(const struct thread *thread)
{
    return thread->has_given_id ? thread->given_id : thread->kernel_id;
}

/* Runs `visit` on every state, in a critical section. No buffer is replaced meanwhile. */
void thread_visit_all(void (*visit)(struct thread *));

/* Replaces one of the calling thread's buffers, and unmaps the old one. */
void thread_replace_buffer(struct stream_writer *writer, struct thread_buffer buffer);
