/* Allocates through random chains of four functions, and prints what each chain allocated and left live.
 * Two of them have equal frames, so that different chains end at the same address, and one has a frame of any size. */
#include <alloca.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { DEPTH = 6, PATHS = 1 << (2 * DEPTH + 1), SLOTS = 512, THREADS = 3, STEPS = 40000 };

struct block {
    unsigned path, size;
};

static _Atomic long allocated[PATHS], live[PATHS];
static struct block *_Atomic slots[SLOTS];
static _Thread_local unsigned seed;

typedef void step(unsigned path, unsigned left);
static step *const steps[4];

static __attribute__((noinline)) void allocate(unsigned path)
{
    unsigned size = sizeof(struct block) + (unsigned)rand_r(&seed) % (rand_r(&seed) % 8 ? 64 : 2000);
    struct block *block = malloc(size);
    *block = (struct block){path, size};
    allocated[path] += size;
    live[path] += size;
    block = atomic_exchange(&slots[rand_r(&seed) % SLOTS], block);
    if (block)
        live[block->path] -= block->size;
    free(block);
}

#define STEP(name, frame_size)                                                                                         \
    static __attribute__((noinline)) void name(unsigned path, unsigned left)                                           \
    {                                                                                                                  \
        volatile const char *own = #name, *frame = alloca(frame_size);                                                 \
        if (left > 1)                                                                                                  \
            steps[left & 3](path, left >> 2);                                                                          \
        else                                                                                                           \
            allocate(path);                                                                                            \
        __asm__ volatile("" : : "r"(own), "r"(frame));                                                                 \
    }
STEP(step_0, 16)
STEP(step_1, 16)
STEP(step_2, 200)
STEP(step_3, 16 * (size_t)(rand_r(&seed) % 3))
static step *const steps[4] = {step_0, step_1, step_2, step_3};

/* A path has two bits for each step, the first step's lowest, and a 1 above them. */
static void *work(void *number)
{
    seed = (unsigned)(size_t)number;
    for (int i = 0; i < STEPS; i++) {
        unsigned first = 1U << 2 * (1 + rand_r(&seed) % (rand_r(&seed) % 4 ? 3 : DEPTH));
        unsigned path = first + (unsigned)rand_r(&seed) % first;
        steps[path & 3](path, path >> 2);
    }
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, (void *)i);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (unsigned path = 0; path < PATHS; path++) {
        for (unsigned left = path; allocated[path] && left > 1; left >>= 2)
            printf("step_%u;", left & 3);
        if (allocated[path])
            printf(" %ld %ld\n", allocated[path], live[path]);
    }
    return 0;
}
