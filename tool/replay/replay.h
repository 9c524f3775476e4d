/* The one pass over a capture that every report and export is built on. It decodes the records, resolves their
 * addresses, closes spans whose ends were lost, and fills in the capture's totals. Its memory use grows with the live
 * samples, open spans and distinct stacks, not with the length of the capture.
 *
 * Allocations, frees and the ends of processes arrive in order of time across the capture. A thread's spans arrive in
 * order with its allocations, and are always balanced. The exception is a sample with SAMPLE_CARRIED: it is live but is
 * not a new allocation, and may have an earlier time (see sample_arrival_ns). */
#pragma once

#include "format/record.h"
#include "tool/replay/names.h"
#include "tool/replay/usage.h"
#include "tool/replay/whole_calls.h"

#define UNKNOWN_TYPE "unknown"
#define STALL_NAME "[spall-alloc writes]"

enum span_origin {
    ORIGIN_NEW,
    ORIGIN_RESUMED,   /* continues a fiber's call, or one whose beginning is no longer in the capture */
    ORIGIN_SPLIT,     /* continues the thread's last span that ended as SPAN_SPLIT */
    ORIGIN_INHERITED, /* in a forked child, continues a call of the parent's */
    ORIGIN_EXAMPLE,   /* a typical call of those that --keep-slow dropped; see `sees_examples` */
};

struct span {
    const struct label *label;
    struct text args;
    uint64_t begin_ns;
    enum span_origin origin;
};

struct sample {
    /* The fields that a free reads come first, to share a cache line. */
    void *user; /* for the visitor's use until the free; NULL at first */
    uint64_t time_ns;
    uint64_t size;
    double weight;
    uint32_t flags; /* enum sample_flag */
    const struct recorded_thread *thread;
    const struct stack_node *stack; /* innermost; NULL only in a damaged capture */
    const char *type;               /* interned; NULL if unknown */
    const char *evidence;           /* interned: how the type is known; NULL if it is not */
    const char *pool;               /* interned: the name of a custom block's pool; otherwise NULL */
    uint64_t task;
    const struct process *holder; /* that of `thread`, or an heir that has taken the block over */
    uint64_t address;             /* of the block, for `allocate` only; 0 in a capture of format 1 */
};

/* The kinds overlap, so they are never summed: a pool's blocks lie in the heap's or in a mapping. */
enum memory_kind { MEMORY_HEAP, MEMORY_POOL, MEMORY_MAPPING, MEMORY_KINDS };

static inline enum memory_kind sample_kind(const struct sample *sample)
{
    return sample->flags & SAMPLE_CUSTOM ? MEMORY_POOL : sample->flags & SAMPLE_MAPPING ? MEMORY_MAPPING : MEMORY_HEAP;
}

/* When the visitor gets the sample. For a block allocated before a ring's window, that is the window's start. */
static inline uint64_t sample_arrival_ns(const struct sample *sample)
{
    return MAX(sample->time_ns, sample->thread->process->kept_from_ns);
}

/* Whether it counts as allocated from the heap. */
static inline bool sample_is_new_heap_block(const struct sample *sample)
{
    return !(sample->flags & (SAMPLE_CUSTOM | SAMPLE_MAPPING | SAMPLE_CARRIED));
}

/* Any member may be NULL. A span or a sample is valid during the call. Of a sample, only `user` may be changed. */
struct visitor {
    void *context;
    void (*begin)(void *context, const struct recorded_thread *thread, const struct span *span);
    void (*end)(void *context, const struct recorded_thread *thread, const struct span *span, uint64_t time_ns,
                enum span_end how);
    void (*allocate)(void *context, struct sample *sample);
    void (*free)(void *context, struct sample *sample, const struct recorded_thread *by, uint64_t time_ns);
    /* For each sample that was never freed, as its process ends. */
    void (*survive)(void *context, struct sample *sample, uint64_t time_ns);
    void (*end_thread)(void *context, struct recorded_thread *thread);
    /* If set, most calls come here, and not to `begin` and `end`. */
    whole_calls_visit *whole_calls;
    /* Skips type inference, which avoids reading the binaries. */
    bool ignores_types;
    /* Before a block passes from its holder to an heir, which will free it or end with it. */
    void (*hand_over)(void *context, struct sample *sample, const struct process *heir, uint64_t time_ns);
    /* Under --keep-slow, also gets the few dropped calls that were kept as examples, with the calls inside them. */
    bool sees_examples;
    /* Keeps no live samples, which is faster. Nothing is freed or survives, and `most_known_bytes` is not set. */
    bool ignores_frees;
    /* A wait inside the thread's innermost open span, in order with its spans and allocations. */
    void (*wait)(void *context, const struct recorded_thread *thread, const struct wait *wait);
    /* The readings that the waits come from. A stretch may begin before spans that have already ended. */
    void (*usage)(void *context, const struct recorded_thread *thread, const struct usage *usage);
};

void replay(struct capture *capture, struct names *names, const struct visitor *visitor);

/* Sets a function that later replays call periodically, with the fraction that is done. */
void replay_report_progress(void (*report)(double share));
