/* Facts about this process and its threads, and helper processes that the program cannot notice.
 * Any thread, inside a critical section; no allocation. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { OS_THREAD_NAME_SIZE = 16, OS_HOST_NAME_SIZE = 256 };

uint32_t os_process_id(void);
uint32_t os_parent_process_id(void);
uint32_t os_thread_id(void);
/* What other tracers take for the thread's id: pthread_self() on Linux. */
uintptr_t os_thread_handle(void);
/* The id that libc has on record. In a vfork child that is still the id of the thread that made it. */
uint32_t os_recorded_thread_id(void);
/* The same for any thread's pthread_t. 0 if it has ended. */
uint32_t os_thread_id_of(uintptr_t handle);
/* True for a zombie too. */
bool os_process_has_ended(uint32_t process_id);
bool os_thread_exists(uint32_t process_id, uint32_t thread_id);
/* Leaves `name` alone if the thread is gone. */
void os_thread_name(uint32_t thread_id, char name[OS_THREAD_NAME_SIZE]);
void os_own_thread_name(char name[OS_THREAD_NAME_SIZE]);

/* Sets the one function that runs as a thread ends. The caller serialises. */
bool os_set_thread_end_handler(void (*handler)(void *state));
/* Has it run for the calling thread. libc may allocate for this. */
void os_watch_thread_end(void *state);

/* Whether the outermost frame of a walk belongs to the stack that the thread started on. Signal-safe. */
bool os_is_thread_stack_end(uintptr_t pc, uintptr_t sp, bool has_end_mark);

/* Whether an address lies in the thread's alternate signal stack. Signal-safe. */
bool os_is_on_signal_stack(uintptr_t address);

/* Without its SIG; NULL if it has no name. */
const char *os_signal_name(int number);

/* The last part of the path that was executed, which for a script is the script's own name. */
const char *os_program_name(void);
/* Reads the start of the command line, with a zero after each word, and returns its length. Needs a critical section.
 */
size_t os_read_command_line(char *words, size_t capacity);
/* Whether the program runs with rights that its caller lacks (setuid, setgid, capabilities). */
bool os_is_privileged(void);
void os_host_name(char name[OS_HOST_NAME_SIZE]);
uint64_t os_random_seed(void);

/* Reads and sets variables without getenv and setenv, which a program may replace and which may allocate. */
const char *os_variable(const char *name);
/* `assignment` is NAME=value, and must outlive the process. */
bool os_put_variable(char *assignment);

/* Runs `function` with asynchronous signals ignored. A process that is only waiting for its export must not die of a
 * timer that would otherwise have expired after its exit. */
void os_run_ignoring_signals(void (*function)(void));

/* Lets the programs that this process starts read its memory, where the system allows that only of descendants. */
void os_let_descendants_trace(void);

/* Runs a program to its end, with no SIGCHLD, and returns its wait status or -1. It gets the three descriptors as
 * its standard ones (-1: /dev/null), no others, and our environment without LD_PRELOAD and SPALL_ALLOC_*. */
int os_run_program(char *const arguments[], const int descriptors[3]);

/* True only if the process has never started a second thread. Signal-safe. */
bool os_is_single_threaded(void);
