/* A server with a growing cache, a pool, busy threads and a leak. It answers each line of its input with "ok". */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "spall_alloc.h"

#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

struct Entry {
    struct Entry *next;
    char *text;
    long hits;
};

struct Reply {
    char *body;
    long padding[24];
};

struct Entry *cache;
static __thread char *scratch;
static atomic_bool is_stopping;
static pthread_t workers[2];
static int worker_count;
static void *volatile slots[2];

static __attribute__((noinline)) void remember(size_t size)
{
    struct Entry *entry = malloc(sizeof *entry);
    entry->text = malloc(size);
    memset(entry->text, 'x', size);
    entry->next = cache;
    entry->hits = 0;
    cache = entry;
}

static __attribute__((noinline)) char *make_body(void)
{
    char *body = malloc(300);
    snprintf(body, 300, "a secret of the program's");
    return body;
}

static __attribute__((noinline)) struct Reply *make_reply(void)
{
    struct Reply *reply = calloc(1, sizeof *reply);
    reply->body = make_body();
    return reply;
}

/* Forgets to free one reply in four. */
static __attribute__((noinline)) void serve(long count)
{
    for (long i = 0; i < count; i++) {
        remember(i % 2 ? 501 : 500);
        struct Reply *reply = make_reply();
        USE(reply);
        if (i % 4 != 0) {
            free(reply->body);
            free(reply);
        }
    }
}

/* Keeps its only pointers to some blocks in an array that is always being moved. */
static void *reallocate(void *unused)
{
    void **array = malloc(8 * sizeof *array);
    for (int i = 0; i < 8; i++)
        array[i] = malloc(77);
    for (unsigned round = 0; !is_stopping; round++) {
        array = realloc(array, 64 + round * 7919 % 3000);
        void *next = malloc(77);
        free(array[round % 8]);
        array[round % 8] = next;
        if (round % 512 == 0)
            usleep(1000);
    }
    for (int i = 0; i < 8; i++)
        free(array[i]);
    free(array);
    return unused;
}

/* The second slot is kept, and has the only pointer to a heap block. The third is lost. */
static __attribute__((noinline)) void use_pool(void)
{
    static spall_pool_t pool = SPALL_POOL("slots");
    void **memory = calloc(4, 64);
    for (size_t i = 0; i < 3; i++)
        spall_pool_alloc(&pool, memory + 8 * i, 61 + i, "Slot");
    memory[8] = malloc(700);
    slots[0] = memory;
    slots[1] = memory + 8;
}

static __attribute__((noinline)) void wipe_stack(void)
{
    char frames[16 << 10];
    explicit_bzero(frames, sizeof frames);
}

int main(void)
{
    char line[64];
    /* A buffer from malloc could have stale pointers in it. */
    static char output[64];
    setvbuf(stdout, output, _IOFBF, sizeof output);
    spall_name_thread("listener");
    char *volatile request = malloc(900);
    scratch = malloc(800);
    while (fgets(line, sizeof line, stdin)) {
        if (strncmp(line, "serve ", 6) == 0)
            serve(strtol(line + 6, NULL, 10));
        else if (strcmp(line, "threads\n") == 0)
            for (; worker_count < 2; worker_count++)
                pthread_create(&workers[worker_count], NULL, reallocate, NULL);
        else if (strcmp(line, "pool\n") == 0)
            use_pool();
        wipe_stack();
        puts("ok");
        fflush(stdout);
    }
    is_stopping = true;
    while (worker_count > 0)
        pthread_join(workers[--worker_count], NULL);
    free(request);
    free(scratch);
    return 0;
}
