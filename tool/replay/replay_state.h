/* State shared by replay_thread.c, replay_spans.c and replay_samples.c. */
#pragma once

#include "tool/capture/process.h"
#include "tool/replay/replay_thread.h"

enum { RECENT_FUNCTIONS = 256, RECENT_SAMPLES = 256 };

/* An entry of the thread's stack, which mirrors the library's. A span with no label is hidden: it marks the base of a
 * fiber, or it began in a lost chunk. */
struct open_entry {
    struct span span;
    void *owned;     /* the args, and the label if it was not interned */
    bool is_doubted; /* a sample's backtrace lacked it */
};

/* One stream's records. */
struct source {
    const GPtrArray *chunks;
    guint next_chunk;
    uint8_t *buffer;
    size_t buffer_size;
    bool has_pending;
    struct record pending;
    struct record_reader reader;
};

struct thread_replay {
    struct process_replay *shared;
    struct recorded_thread *thread;
    const struct visitor *visitor; /* for spans; a null visitor until a ring's window starts */
    void (*run_calls)(struct thread_replay *replay);
    uint64_t origin_ns, now_ns;
    struct clock_segment clock;
    uint64_t next_unload_ns; /* CLOCK_MONOTONIC; cached addresses are valid until then */
    bool is_before_window;
    bool last_free_is_ignored; /* it was of a block that stays the parent's */
    bool is_inheriting;        /* a span that is resumed now began in the parent process */
    bool is_at_fork;           /* the spans that were open at the fork are yet to be resumed */

    GArray *examples; /* see dropped_calls.h; or NULL */
    guint next_example;
    uint32_t example_depth; /* of the hidden example that may still be open, or 0 */

    struct open_entry *open;
    uint32_t depth, capacity;
    uint64_t last_abandoned_ns; /* when a span last ended without returning */
    uint32_t hidden_depth;      /* hidden spans outside all of `open` */

    struct recent_function {
        uint64_t address;
        const struct label *label;
    } recent_functions[RECENT_FUNCTIONS];
    const char *last_type, *last_pool, *tag_evidence;
    uint32_t known_frames;
    struct shared_sample *recent_samples[RECENT_SAMPLES]; /* by a hash of their fields */
    struct shared_sample **numbered_samples;              /* by stack number */
    uint32_t numbered_count;
    struct source *sample_stream; /* or NULL */
    struct source calls;
    const struct stack_node *nodes[MAX_BACKTRACE_FRAMES]; /* of the last sample, outermost first */
};

static OS_ALWAYS_INLINE uint64_t advance_to(struct thread_replay *replay, uint64_t ticks)
{
    uint64_t monotonic_ns = clock_map_ns(replay->shared->process->clock, &replay->clock, ticks);
    return replay->now_ns = MAX(monotonic_ns, replay->origin_ns + replay->now_ns) - replay->origin_ns;
}

static inline void notice_unloads(struct thread_replay *replay)
{
    if (G_UNLIKELY(replay->origin_ns + replay->now_ns >= replay->next_unload_ns)) {
        replay->next_unload_ns = process_next_unload(replay->shared->process, replay->origin_ns + replay->now_ns);
        replay->known_frames = 0;
        memset(replay->recent_functions, 0, sizeof replay->recent_functions);
    }
}

void *replay_resolve_address(struct thread_replay *replay, uint64_t address, bool is_function);

static OS_ALWAYS_INLINE void *look_up(struct thread_replay *replay, uint64_t address, bool is_function)
{
    void *known = pair_map_get(&replay->shared->addresses, address, replay->next_unload_ns << 1 | is_function);
    return G_LIKELY(known) ? known : replay_resolve_address(replay, address, is_function);
}

/* replay_spans.c */

/* Takes any record that is not about samples. */
void replay_span_record(struct thread_replay *replay, const struct record *record);
/* Ends the innermost spans until the thread is no deeper than `depth`. */
void replay_end_spans(struct thread_replay *replay, uint64_t depth, enum span_end how);
/* Switches to the real visitor, and passes it the open spans as resumed. */
void replay_enter_window(struct thread_replay *replay);
/* Fast paths: these consume as many of the call hooks' short records as they can. */
void replay_short_records(struct thread_replay *replay);
void replay_whole_calls(struct thread_replay *replay);

/* call_check.c */

/* Sets `is_doubted` in the open spans, of which there must be some. */
void replay_check_calls(struct thread_replay *replay, const struct sample *sample);
/* As a doubted span ends, adds it to the capture's `overlong_names` or `merged_names`. */
void replay_judge_call(struct thread_replay *replay, const struct label *label, enum span_end how);

/* replay_samples.c */

void replay_allocation(struct thread_replay *replay, const struct record *record);
void replay_free(struct thread_replay *replay, uint64_t id);
/* Fast path: consumes as many short sample records as it can, up to `horizon_ns`. */
void replay_short_samples(struct thread_replay *replay, uint64_t horizon_ns);
/* Call before the replay is freed. */
void replay_release_samples(struct thread_replay *replay);
/* Replays the samples that were live when a ring's window starts. `replay` has no thread. */
void replay_listed_samples(struct thread_replay *replay);
