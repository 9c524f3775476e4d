/* The replay of one thread's stream. Only replay.c uses this. */
#pragma once

#include "tool/capture/clock_map.h"
#include "tool/capture/record_reader.h"
#include "tool/replay/replay.h"
#include "tool/replay/sample_table.h"

/* What the threads of a process share. These are in one array, by the process's index. */
struct process_replay {
    struct process *process;
    struct names *names;
    const struct visitor *visitor;
    bool has_started, has_ended;
    bool has_left; /* it has passed its blocks on to its heirs */
    uint32_t unfinished_threads;
    struct sample_table live;
    double known_bytes;              /* the memory that those samples stand for */
    struct pair_map early_frees;     /* ids whose free has an earlier time than their allocation */
    struct pair_map listed;          /* ids in the live list at the start of a ring's window */
    struct pair_map addresses;       /* by address, kind and the next unload: a label or a location */
    struct pair_map inherited_frees; /* by id: its frees of blocks that an ancestor still held */
    struct pair_map ignored_parts;   /* ids of what munmap left of mappings that stay the parent's */
    struct pair_map *adopted;        /* for all processes: see inheritance_adopts */
    struct pair_map checked_stacks;  /* see call_check.c */
    uint64_t bytes_read;
};

/* Call before the first of its threads. */
void process_replay_start(struct process_replay *shared);

struct thread_replay *thread_replay_new(struct process_replay *shared, struct recorded_thread *thread);

/* Runs until the next allocation or free that is later than `horizon_ns`, or the end of a chunk, and sets *next_ns to a
 * lower bound on the thread's next event. Returns false, and frees the replay, when the thread is finished. */
bool thread_replay_run(struct thread_replay *replay, uint64_t horizon_ns, uint64_t *next_ns);
