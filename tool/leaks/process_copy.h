/* All that a leak scan takes from a process while it is stopped. */
#pragma once

#include "os/own_memory.h"
#include "tool/leaks/memory_copy.h"
#include "tool/process/stop.h"

/* The thread that waits for a scan at exit. It cannot be stopped, and has saved its registers on its stack. */
struct exiting_thread {
    pid_t tid; /* 0 if there is none */
    uint64_t sp, thread_pointer;
};

struct copied_thread {
    pid_t tid;
    const char *name; /* interned */
    uint64_t sp, thread_pointer;
    GArray *registers; /* of uint64_t */
    bool is_exiting;
    /* It may have been stopped in the middle of libc's work or ours, and then these are the values that it is working
     * with: its registers and innermost frames. Empty if it is exiting. */
    GArray *working_values;
};

struct process_copy {
    pid_t pid;        /* of a thread that has not ended */
    GArray *mappings; /* of struct process_mapping */
    GArray *threads;
    GArray *kernel_words; /* of uint64_t: the program's data that the kernel keeps for epoll */
    uint64_t break_start; /* where the heap that brk extends starts */
    struct own_memory own;
    GPtrArray *parts; /* of struct memory_copy, until they are joined in `memory` */
    struct memory_copy *memory;
};

/* `own_memory` is the address of the library's struct of that name. On failure `error` gives the
 * reason, calling the process "it". Clear the copy either way. */
bool process_copy_take(struct process_copy *copy, const struct stopped_process *process, struct exiting_thread exiting,
                       uint64_t own_memory, struct error *error);
/* Call it before reading the copy. The process need no longer be stopped. */
bool process_copy_finish(struct process_copy *copy, struct error *error);
void process_copy_clear(struct process_copy *copy);

#define EACH_THREAD(thread, copy) EACH_ELEMENT (const struct copied_thread, thread, (copy)->threads)
#define EACH_MAPPING(mapping, copy) EACH_ELEMENT (const struct process_mapping, mapping, (copy)->mappings)
