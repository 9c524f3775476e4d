/* A library to preload ahead of ours. It compares the backtrace of each malloc with libunwind's own, frame for frame.
 */
#include "libunwind_backtrace.h"

#include <dlfcn.h>
#include <spall_alloc.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { BATCH = 500, MOST_FRAMES = 1024, MOST_CHECKS = 60000 };

static void *(*next_malloc)(size_t);
static _Thread_local __attribute__((tls_model("initial-exec"))) bool is_checking;
static void *expected[BATCH][MOST_FRAMES];
static size_t depths[BATCH], pending;
static long checks, frames, differences;

static void compare_batch(void)
{
    spall_alloc_results_t results = spall_fetch_alloc_profile();
    size_t seen = 0;
    for (const spall_alloc_t *alloc = results.allocs; alloc < results.allocs + results.num_allocs; alloc++) {
        if (!alloc->task)
            continue;
        /* The first frame of each is a different call in the function below. */
        size_t index = (size_t)((size_t *)alloc->task - depths);
        differences +=
            alloc->backtrace.size != depths[index] || alloc->backtrace_is_partial ||
            memcmp(alloc->backtrace.data + 1, expected[index] + 1, (depths[index] - 1) * sizeof(void *)) != 0;
        frames += (long)depths[index];
        seen++;
    }
    differences += (long)(pending - seen);
    checks += (long)pending;
    pending = 0;
    spall_free_alloc_profile();
}

void *malloc(size_t size)
{
    if (!next_malloc)
        *(void **)&next_malloc = dlsym(RTLD_NEXT, "malloc");
    if (!is_checking)
        return next_malloc(size);
    is_checking = false;
    depths[pending] = (size_t)unw_backtrace(expected[pending], MOST_FRAMES);
    spall_set_task(&depths[pending++]);
    void *block = next_malloc(size);
    spall_set_task(NULL);
    if (pending == BATCH)
        compare_batch();
    is_checking = checks < MOST_CHECKS;
    return block;
}

/* From main on: under the libraries' constructors, libunwind guesses at one more frame. */
static int (*real_main)(int, char **, char **);

static int checked_main(int count, char **arguments, char **variables)
{
    is_checking = spall_start_alloc_profile(1);
    return real_main(count, arguments, variables);
}

int start_main(void *main, int count, char **arguments, void *init, void *fini, void *loader_fini,
               void *stack_end) __asm__("__libc_start_main");

int start_main(void *main, int count, char **arguments, void *init, void *fini, void *loader_fini, void *stack_end)
{
    __typeof__(start_main) *next;
    *(void **)&next = dlsym(RTLD_NEXT, "__libc_start_main");
    *(void **)&real_main = main;
    return next((void *)checked_main, count, arguments, init, fini, loader_fini, stack_end);
}

__attribute__((destructor)) static void conclude(void)
{
    is_checking = false;
    compare_batch();
    FILE *file = fopen("result", "w");
    fprintf(file, "%ld %ld %ld\n", checks, frames, differences);
    fclose(file);
}
