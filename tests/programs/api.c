#include "scenario.h"

#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <spall_alloc.h>
#include <stdatomic.h>
#include <time.h>

#ifdef _WIN32
#include <float.h>
#include <windows.h>
#define gettid GetCurrentThreadId
#define feenableexcept(flags) _controlfp(0, _EM_INEXACT)
#define fedisableexcept(flags) _controlfp(_EM_INEXACT, _EM_INEXACT)
#endif

struct node {
    struct node *next;
    char payload[40];
};

UNTRACED static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

UNTRACED static size_t count_of_size(spall_alloc_results_t results, size_t size)
{
    size_t count = 0;
    for (size_t i = 0; i < results.num_allocs; i++)
        count += results.allocs[i].size == size;
    return count;
}

static inline __attribute__((always_inline)) struct node *inlined_maker(void)
{
    return SPALL_NEW(struct node);
}

CALLED static void make_node(void)
{
    struct node *node = inlined_maker();
    KEEP(node);
    free(node);
}

CALLED static void fields(void)
{
    static char pool[64];
    char type[] = "Particle";
    CHECK(!spall_start_alloc_profile(1.5) && !spall_start_alloc_profile(-0.1) && !spall_start_alloc_profile(NAN));
    CHECK(!spall_start_alloc_profile_bytes(0));
    MARK(1);
    uint64_t start = now();
    CHECK(spall_start_alloc_profile(1));
    spall_set_task(pool);
    make_node();
    spall_set_task(NULL);
    int *numbers = SPALL_NEW_ARRAY(int, 25);
    free(numbers);
    spall_record_alloc(pool, 33, type);
    type[0] = 'X';
    spall_record_free(pool);
    MARK(5);
    spall_stop_alloc_profile();
    MARK(6);
    volatile size_t too_many = SIZE_MAX / 2;
    CHECK(!SPALL_NEW_ARRAY(int, too_many) && errno == ENOMEM);

    spall_alloc_results_t results = spall_fetch_alloc_profile();
    for (size_t i = 0; i < results.num_allocs; i++) {
        const spall_alloc_t *alloc = &results.allocs[i];
        CHECK(alloc->timestamp >= start && alloc->timestamp <= now() && alloc->thread_id == (uint32_t)gettid());
        CHECK(alloc->weight == 1 && !alloc->backtrace_is_partial);
        printf("%s %zu %s\n", alloc->type, alloc->size, alloc->task == pool ? "task" : "-");
    }
    spall_frame_t frames[4];
    CHECK(spall_resolve_backtrace(results.allocs, frames, 4) > 4);
    for (int i = 0; i < 4; i++)
        printf("%s %s %d\n", frames[i].function, frames[i].line ? strrchr(frames[i].file, '/') + 1 : "?",
               frames[i].is_inlined);
}

CALLED static void cumulative(void)
{
    CHECK(spall_fetch_alloc_profile().num_allocs == 0);
    spall_start_alloc_profile(1);
    MARK(11);
    CHECK(spall_fetch_alloc_profile().num_allocs == 1);
    MARK(12);
    spall_stop_alloc_profile();
    spall_start_alloc_profile(1);
    MARK(13);
    CHECK(spall_fetch_alloc_profile().num_allocs == 3);
    spall_free_alloc_profile();
    MARK(14);
    spall_start_alloc_profile(0);
    MARK(15);
    spall_alloc_results_t results = spall_fetch_alloc_profile();
    CHECK(results.num_allocs == 1 && results.allocs[0].size == 14);
}

static pthread_barrier_t barrier;

CALLED static void *allocate_after_barrier(void *task)
{
    MARK(20);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    spall_set_task(task);
    for (int i = 0; i < 1000; i++)
        MARK(21);
    return NULL;
}

CALLED static void threads(void)
{
    pthread_t workers[4];
    pthread_barrier_init(&barrier, NULL, 5);
    for (int i = 0; i < 4; i++)
        pthread_create(&workers[i], NULL, allocate_after_barrier, &workers[i]);
    pthread_barrier_wait(&barrier);
    spall_start_alloc_profile(1);
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < 4; i++)
        pthread_join(workers[i], NULL);
    spall_alloc_results_t results = spall_fetch_alloc_profile();
    CHECK(count_of_size(results, 20) == 0 && count_of_size(results, 21) == 4000);
    for (size_t i = 1; i < results.num_allocs; i++) {
        const spall_alloc_t *alloc = &results.allocs[i];
        CHECK(alloc[-1].timestamp <= alloc->timestamp);
        CHECK((alloc[-1].task == alloc->task) == (alloc[-1].thread_id == alloc->thread_id));
    }
}

CALLED static void limit(void)
{
    spall_set_alloc_profile_limit(256 << 10);
    spall_start_alloc_profile(1);
    busy_work();
    spall_alloc_results_t results = spall_fetch_alloc_profile();
    CHECK(results.num_allocs > 500 && results.num_dropped > 0 && results.num_allocs + results.num_dropped == 10000);
    spall_free_alloc_profile();
    MARK(1);
    results = spall_fetch_alloc_profile();
    CHECK(results.num_allocs == 1 && results.num_dropped == 0);
}

/* The recording has a rate of its own. */
CALLED static void two_rates(void)
{
    spall_start_alloc_profile_bytes(770);
    busy_work();
    spall_stop_alloc_profile();
    spall_alloc_results_t results = spall_fetch_alloc_profile();
    double count = 0;
    for (size_t i = 0; i < results.num_allocs; i++)
        count += results.allocs[i].weight;
    printf("%zu %.0f\n", results.num_allocs, count);
}

CALLED static void float_state(void)
{
    spall_start_alloc_profile_bytes(100);
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_INEXACT);
    busy_work();
    fedisableexcept(FE_INEXACT);
    CHECK(fetestexcept(FE_ALL_EXCEPT) == 0 && spall_fetch_alloc_profile().num_allocs > 1000);
}

CALLED static void *named(void *unused)
{
    spall_name_thread("worker \"one\" with a long name");
    SPALL_SCOPE("job");
    MARK(31);
    return unused;
}

CALLED static void annotations(void)
{
    pthread_t thread;
    spall_name_process("the game");
    pthread_create(&thread, NULL, named, NULL);
    pthread_join(thread, NULL);
    for (int i = 0; i < 3; i++) {
        SPALL_SCOPE("frame");
        {
            SPALL_SCOPE("physics");
            spall_set_task((void *)0xabc);
            make_node();
        }
        if (i == 1)
            continue;
        MARK(32);
    }
    MARK(33);
}

static _Atomic int is_done;

CALLED static void *allocate_until_done(void *pool)
{
    /* The thread sanitizer has its own malloc, so these are what reach the live table there. */
    for (size_t i = 0; !is_done && i < 40000; i++) {
        MARK(40);
        spall_record_alloc((char *)pool + i % 512 * 16, 41, "Cell");
        spall_record_free((char *)pool + (i + 256) % 512 * 16);
    }
    return NULL;
}

CALLED static void *control(void *unused)
{
    /* Results are valid only until any thread's next fetch or free. */
    static pthread_mutex_t results_lock = PTHREAD_MUTEX_INITIALIZER;
    for (int i = 0; i < 300; i++) {
        CHECK(i % 2 ? spall_start_alloc_profile(1) : spall_start_alloc_profile_bytes(256));
        MARK(42);
        pthread_mutex_lock(&results_lock);
        spall_alloc_results_t results = spall_fetch_alloc_profile();
        for (size_t j = 0; j < results.num_allocs; j++) {
            const spall_alloc_t *alloc = &results.allocs[j];
            CHECK(alloc->weight >= 1 && alloc->backtrace.size > 0 && alloc->backtrace.data[0]);
            CHECK((alloc->size == 41) == (strcmp(alloc->type, "Cell") == 0));
            CHECK(j == 0 || alloc[-1].timestamp <= alloc->timestamp);
        }
        if (i % 3 == 0)
            spall_free_alloc_profile();
        pthread_mutex_unlock(&results_lock);
        if (i % 5 == 0)
            spall_stop_alloc_profile();
    }
    return unused;
}

CALLED static void *fetch_and_free(void *unused)
{
    for (int i = 0; i < 500; i++) {
        spall_start_alloc_profile(1);
        MARK(43);
        spall_fetch_alloc_profile();
        spall_free_alloc_profile();
    }
    return unused;
}

CALLED static void contend(void)
{
    static char pool[512 * 16];
    pthread_t workers[3], controllers[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&workers[i], NULL, allocate_until_done, pool);
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 3; i++)
            pthread_create(&controllers[i], NULL, round ? fetch_and_free : control, NULL);
        for (int i = 0; i < 3; i++)
            pthread_join(controllers[i], NULL);
    }
    is_done = 1;
    for (int i = 0; i < 3; i++)
        pthread_join(workers[i], NULL);
}

int main(int count, char **words)
{
    CHECK(count > 1);
    arguments = words;
    SCENARIO(fields)
    SCENARIO(cumulative)
    SCENARIO(threads)
    SCENARIO(limit)
    SCENARIO(two_rates)
    SCENARIO(float_state)
    SCENARIO(annotations)
    SCENARIO(contend)
    puts("done");
    return 0;
}
