/* The records inside a chunk or thread buffer: what record_writer.h and record_reader.h share. */
#pragma once

#include <string.h>

#include "format/layout.h"

/* The low bits of a record's first byte. The short forms are for the fast paths. */
enum {
    TAG_SHORT_EXIT = 0,   /* one bit, then 15 of ticks */
    TAG_NEAR_ENTER = 1,   /* three bits, 13 of ticks, then 16 of distance from the function before */
    TAG_FAR_ENTER = 3,    /* likewise with 32 */
    TAG_SHORT_SAMPLE = 5, /* see short_samples.h */
    TAG_GENERAL = 7,      /* three bits, five of kind, then varints */
    TAG_BITS = 3,
    SHORT_EXIT_TICKS = 1 << 15,
    SHORT_ENTER_TICKS = 1 << 13,
};

enum record_kind {
    RECORD_ENTER,      /* a call starts */
    RECORD_REENTER,    /* a call goes on: after a fiber switch, or in a forked child */
    RECORD_BEGIN,      /* a named span starts */
    RECORD_REBEGIN,    /* a named span goes on */
    RECORD_END,        /* an open call or span ends; any above it stay open */
    RECORD_ALLOCATION, /* a sample */
    RECORD_FREE,       /* of a sampled block */
    RECORD_STALL,      /* the thread waited for us to write its buffer out */
    RECORD_POSITION,   /* where the innermost frame is, for telling which of its inlined calls are still open */
    RECORD_RECALL,     /* starts a chunk: the next so many records only repeat the innermost spans that are open */
    RECORD_ORIGIN,     /* the thread and time of the sample that follows, in a list of live ones */
    RECORD_USAGE,      /* what the thread did since its last reading, if it did more than compute */
    RECORD_KINDS,
};

enum span_end {
    SPAN_RETURNED,
    SPAN_UNWOUND,   /* its frame was found gone: longjmp, an exception, the end of the thread */
    SPAN_SUSPENDED, /* it may go on later */
    SPAN_CUT,       /* its end is not in the capture */
    SPAN_SPLIT,     /* never written: the reader uses it when a span below this one ends */
};

enum sample_flag {
    SAMPLE_CUSTOM = 1,          /* from spall_record_alloc */
    SAMPLE_STACK_TOO_DEEP = 2,  /* outer frames are missing: there were more than MAX_BACKTRACE_FRAMES */
    SAMPLE_STACK_BROKEN = 4,    /* the backtrace stops at code that could not be unwound */
    SAMPLE_NEW_PROBABILITY = 8, /* these three, SAMPLE_POOLED and SAMPLE_ADDRESSED say which optional fields follow */
    SAMPLE_NEW_TASK = 16,
    SAMPLE_TYPED = 32,
    SAMPLE_MAPPING = 64,   /* an anonymous mmap */
    SAMPLE_CARRIED = 128,  /* live, but not a new allocation: from before a ring's window, or left by munmap */
    SAMPLE_RESERVED = 256, /* a mapping that was made with no access */
    SAMPLE_POOLED = 512,
    SAMPLE_ADDRESSED = 1024,
    SAMPLE_NUMBERED = 2048, /* its stack gets the next number, for short records to refer to */
    SAMPLE_PUBLIC_FLAGS = 7 | SAMPLE_MAPPING | SAMPLE_CARRIED | SAMPLE_RESERVED,
};

/* Not terminated. */
struct text {
    const char *data;
    size_t length;
};

static inline struct text text_of(const char *string)
{
    return (struct text){string, strlen(string)};
}

struct sample_record {
    uint64_t id;      /* unique within the image, never 0 */
    uint64_t address; /* of the block; 0 in format 1 */
    uint64_t size;
    uint64_t task;
    double probability;
    struct text type;       /* empty if untagged */
    struct text pool;       /* empty unless it is of a named pool */
    const uint64_t *frames; /* return addresses, innermost first */
    uint32_t frame_count;
    uint32_t flags;
    uint32_t known_shared; /* for the writer: at least so many outer frames are those of its last sample */
};

/* Numbers start from 0 in each chunk, and again once all are used. */
enum { STACK_NUMBERS = 1 << 12 };

struct block_extent {
    uint64_t address, size;
};

/* A gap between two events of a thread is long from here on. */
enum { LONG_GAP_NS = 30000 };

/* The stretch between two readings of a thread's CPU time, page faults and context switches. */
struct usage_record {
    uint64_t length_ns;
    uint64_t wait_ns;              /* off the processor */
    uint64_t own_ns;               /* in the library's critical sections, working or waiting */
    uint64_t faults, major_faults; /* the first includes the second */
    uint64_t blocks, preemptions;  /* voluntary and involuntary context switches */
    bool has_other_gap;            /* a long one, before the gap that it ends with */
};

struct sample_origin {
    uint64_t ticks;
    uint32_t stream, thread_id;
};

/* Records are written as differences from this state, which starts afresh in each chunk. */
struct record_state {
    uint64_t ticks;
    uint64_t function;
    uint64_t sample_id;
    uint64_t freed_id;
    uint64_t address;
    uint64_t task;
    uint64_t first_numbered_id; /* of the sample whose stack has number 0, or UINT64_MAX */
    uint32_t next_stack_number;
    double probability;
    uint32_t frame_count;
    uint64_t frames[MAX_BACKTRACE_FRAMES]; /* the last backtrace, ending at the array's end */
};

static inline void record_state_reset(struct record_state *state, uint64_t base_ticks)
{
    state->ticks = base_ticks;
    state->function = state->sample_id = state->freed_id = state->address = state->task = 0;
    state->probability = 1;
    state->first_numbered_id = UINT64_MAX;
    state->next_stack_number = state->frame_count = 0;
}

/* Returns the number for the stack of the sample `state->sample_id`. */
static inline uint32_t record_number_stack(struct record_state *state)
{
    uint32_t number = state->next_stack_number;
    if (number == 0)
        state->first_numbered_id = state->sample_id;
    state->next_stack_number = (number + 1) % STACK_NUMBERS;
    return number;
}

/* Zigzag coding keeps a small step back as short as a small step forward. */
static inline uint64_t record_zigzag(uint64_t difference)
{
    return difference << 1 ^ (0 - (difference >> 63));
}

static inline uint64_t record_unzigzag(uint64_t code)
{
    return code >> 1 ^ (0 - (code & 1));
}
