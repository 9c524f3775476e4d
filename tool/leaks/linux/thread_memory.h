/* Where glibc keeps the stacks and the thread-local storage of threads, in a copy of a process. */
#pragma once

#include "tool/leaks/process_copy.h"

struct thread_memory {
    uint64_t stack_start, stack_end; /* the part that is in use; empty if the thread runs on a stack of the program's */
    uint64_t storage_start, storage_end;
    uint64_t first_storage; /* of the first module that has thread-local variables, or 0 */
};

struct thread_memory thread_memory_find(const struct process_copy *copy, const struct copied_thread *thread);

/* The thread pointers (uint64_t) of the threads that have ended, and whose stacks glibc keeps for reuse. */
GArray *thread_memory_find_ended(const struct process_copy *copy);

/* Erases those threads' stacks, and what lies below the stack pointers of the others. */
void thread_memory_erase_stale(const struct process_copy *copy, const GArray *ended);
