/* Uses the counters and SPALL_ASSERT_NO_ALLOC as a unit test would. */
#include <spall_alloc.h>

#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

struct Packet {
    struct Packet *next;
    char payload[200];
};

static void *volatile sink;
static const char *volatile text = "nine char";

static KEPT void allocate(size_t size)
{
    free(sink = malloc(size));
}

static void show(const spall_counter_t *counter)
{
    printf("%zd %zd\n", (ssize_t)counter->count, (ssize_t)counter->bytes);
}

static void every_function(void)
{
    spall_counter_t outer, inner;
    void *aligned = NULL;
    char arena[64];
    errno = EDOM;
    spall_counter_begin(&outer);
    int kept_errno = errno;
    sink = malloc(1);
    free(sink = realloc(sink, 20));
    spall_counter_begin(&inner);
    free(sink = calloc(3, 100));
    free(sink = strdup(text));
    spall_counter_end(&inner);
    free(sink = aligned_alloc(64, 4032));
    free(sink = posix_memalign(&aligned, 64, 50000) == 0 ? aligned : NULL);
    free(sink = SPALL_NEW_ARRAY(char, 600000));
    spall_record_alloc(arena, sizeof arena, NULL);
    spall_counter_end(&outer);
    allocate(7);
    spall_counter_end(&outer);
    show(&outer);
    show(&inner);
    printf("%d %d\n", spall_sees_allocations(), kept_errno == EDOM);
}

static pthread_barrier_t barrier;

static void *allocate_between_barriers(void *unused)
{
    pthread_barrier_wait(&barrier);
    allocate(1000);
    pthread_barrier_wait(&barrier);
    return unused;
}

static void beside_a_thread(void)
{
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, allocate_between_barriers, NULL);
    {
        SPALL_ASSERT_NO_ALLOC();
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
    }
    pthread_join(thread, NULL);
    allocate(1);
}

static void across_a_fork(void)
{
    spall_counter_t counter;
    spall_counter_begin(&counter);
    allocate(1);
    pid_t child = fork();
    allocate(child ? 10 : 100);
    spall_counter_end(&counter);
    if (child)
        wait(NULL);
    show(&counter);
}

static jmp_buf escape;

static KEPT void fail_as_a_framework_does(void)
{
    volatile char frame[512];
    frame[0] = 0;
    SPALL_ASSERT_NO_ALLOC();
    longjmp(escape, 1 + frame[0]);
}

static KEPT void violate(void)
{
    SPALL_ASSERT_NO_ALLOC();
    {
        SPALL_ASSERT_NO_ALLOC();
    }
    sink = malloc(24);
}

static void churn(bool counts)
{
    size_t total = 0;
    for (size_t i = 0; i < 20000; i++) {
        spall_counter_t counter = {0};
        if (counts && i % 2)
            spall_counter_begin(&counter);
        allocate(1 + i % 500);
        if (counts && i % 2)
            spall_counter_end(&counter);
        total += counter.count;
    }
    printf("%zu\n", total);
}

static KEPT void make_packets(size_t count)
{
    struct Packet *packets = malloc(count * sizeof *packets);
    packets->next = sink;
    sink = packets;
}

static void resolve_types(void)
{
    static volatile size_t counts[] = {2, 3, 2};
    for (int round = 0; round < 2; round++) {
        spall_start_alloc_profile(1);
        for (size_t i = 0; i < 3; i++)
            make_packets(counts[i] + 2 * (size_t)round);
        sink = SPALL_NEW(int);
        allocate(13);
        spall_stop_alloc_profile();
        spall_alloc_results_t results = spall_fetch_alloc_profile();
        for (size_t i = 0; i < results.num_allocs; i++)
            printf("%s ", spall_resolve_type(&results.allocs[i]));
        spall_free_alloc_profile();
    }
}

int main(int count, char **arguments)
{
    const char *scenario = count > 1 ? arguments[1] : "";
    if (strcmp(scenario, "every") == 0)
        every_function();
    else if (strcmp(scenario, "thread") == 0)
        beside_a_thread();
    else if (strcmp(scenario, "fork") == 0)
        across_a_fork();
    else if (strcmp(scenario, "violate") == 0)
        violate();
    else if (strcmp(scenario, "churn") == 0)
        churn(count > 2);
    else if (strcmp(scenario, "types") == 0)
        resolve_types();
    else if (setjmp(escape) == 0)
        fail_as_a_framework_does();
    allocate(1);
    return 0;
}
