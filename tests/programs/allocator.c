#include "scenario.h"

#include <pthread.h>
#include <stdint.h>

static volatile size_t impossible = SIZE_MAX / 2;

CALLED static void traced(void)
{
    KEEP(arguments);
}

CALLED static void keeps_errno(void)
{
    for (int i = 0; i < 30000; i++) {
        void *block = malloc(9001);
        KEEP(block);
        errno = 4321;
        free(block);
        traced();
        CHECK(*(volatile int *)&errno == 4321);
    }
}

CALLED static void failures(void)
{
    char *block = malloc(9002);
    void *aligned = NULL;
    errno = 0;
    void *results[] = {realloc(block, impossible), calloc(impossible, 4), malloc(impossible),
                       reallocarray(NULL, impossible, 4)};
    KEEP(results);
    printf("%d %d %d %d %d\n", !results[0], !results[1], !results[2], !results[3], errno);
    printf("%d\n", posix_memalign(&aligned, 3, 10));
    MARK(9003);
    free(results[0] ? results[0] : block);
}

CALLED static void zero_bytes(void)
{
    void *block = malloc(0);
    KEEP(block);
    printf("%d\n", block != NULL);
    free(block);
    free(NULL);
    block = malloc(9004);
    KEEP(block);
    block = realloc(block, 0);
    KEEP(block);
    printf("%d\n", block != NULL);
}

static void *_Atomic mailbox[8];

CALLED static void *pass_blocks(void *unused)
{
    for (int i = 0; i < 10000; i++) {
        void *theirs = __atomic_exchange_n((void **)&mailbox[i % 8], malloc(9005), __ATOMIC_ACQ_REL);
        free(i % 2 && theirs ? realloc(theirs, 9006) : theirs);
    }
    return unused;
}

CALLED static void cross_thread(void)
{
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, pass_blocks, NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < 8; i++)
        free(mailbox[i]);
}

/* Imitates a library that uses jemalloc's sized free if jemalloc is loaded. */
void sdallocx(void *block, size_t size, int flags) __attribute__((weak));

CALLED static void weak_jemalloc(void)
{
    void *block = malloc(9007);
    KEEP(block);
    if (sdallocx)
        sdallocx(block, 9007, 0);
    else
        free(block);
}

CALLED static void heavy(void)
{
    for (int i = 0; i < 30; i++)
        busy_work();
}

int main(int count, char **words)
{
    CHECK(count > 1);
    arguments = words;
    SCENARIO(keeps_errno)
    SCENARIO(failures)
    SCENARIO(zero_bytes)
    SCENARIO(cross_thread)
    SCENARIO(weak_jemalloc)
    SCENARIO(heavy)
    MARK(1234);
    puts("done");
    return 0;
}
