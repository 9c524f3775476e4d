/* Fills one of the library's tables, or contends for one of its locks. usage: limits KIND COUNT */
#define _GNU_SOURCE
#include <pthread.h>
#include <spall_alloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#define UNTRACED __attribute__((no_instrument_function))
#define CALLED __attribute__((noinline))

#pragma weak spall_pool_alloc
#pragma weak spall_pool_release

static long count;
static void **items;
static void *volatile sink;
static pthread_barrier_t everyone;

CALLED static void *work(void *unused)
{
    pthread_barrier_wait(&everyone);
    for (int i = 0; i < 100; i++)
        free(sink = malloc(64));
    pthread_barrier_wait(&everyone);
    return unused;
}

static void threads(void)
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 65536);
    pthread_barrier_init(&everyone, NULL, count);
    for (long i = 0; i < count; i++)
        if (pthread_create((pthread_t *)&items[i], &small, work, NULL) != 0)
            abort();
    for (long i = 0; i < count; i++)
        pthread_join((pthread_t)items[i], NULL);
}

static void mappings(void)
{
    for (long i = 0; i < count; i++)
        if ((items[i] = mmap(NULL, 65536, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) == MAP_FAILED)
            abort();
    for (long i = 0; i < count; i++)
        munmap(items[i], 65536);
}

static void blocks(void)
{
    for (long i = 0; i < count; i++)
        items[i] = malloc(32);
    for (long i = 0; i < count; i++)
        free(items[i]);
}

static void pools(void)
{
    spall_pool_t *all = calloc(count, sizeof *all);
    for (long i = 0; i < count && spall_pool_alloc; i++)
        spall_pool_alloc(&all[i], &items[i], sizeof *items, "Item");
    for (long i = 0; i < count && spall_pool_release; i++)
        spall_pool_release(&all[i]);
}

CALLED static void descend(long left)
{
    if (left > 0)
        descend(left - 1);
    sink = NULL;
}

static void *descend_fully(void *unused)
{
    descend(count - 8);
    return unused;
}

static void depth(void)
{
    pthread_t thread;
    pthread_attr_t large;
    pthread_attr_init(&large);
    pthread_attr_setstacksize(&large, 256 << 20);
    pthread_create(&thread, &large, descend_fully, NULL);
    pthread_join(thread, NULL);
}

static ucontext_t scheduler, *running;

/* Each fiber is suspended with 16 open calls. */
CALLED static void suspend(int left)
{
    if (left > 1)
        suspend(left - 1);
    else
        swapcontext(running, &scheduler);
    sink = NULL;
}

static void fibers(void)
{
    const size_t stack_size = 16384;
    long fiber_count = count / 16;
    ucontext_t *all = calloc(fiber_count, sizeof *all);
    char *stacks = malloc(fiber_count * stack_size);
    for (long i = 0; i < fiber_count; i++) {
        getcontext(&all[i]);
        all[i].uc_stack = (stack_t){.ss_sp = stacks + i * stack_size, .ss_size = stack_size};
        all[i].uc_link = &scheduler;
        makecontext(&all[i], (void (*)(void))suspend, 1, 16);
    }
    for (long i = 0; i < 2 * fiber_count; i++)
        swapcontext(&scheduler, running = &all[i % fiber_count]);
}

/* The bits of `path` choose between two call sites at each level, so that every block has its own backtrace. */
UNTRACED CALLED static void *branch(long path, int levels)
{
    void *block;
    if (levels == 0) {
        block = malloc(32);
    } else if (path & 1) {
        block = branch(path >> 1, levels - 1);
        __asm__ volatile("nop");
    } else {
        block = branch(path >> 1, levels - 1);
        __asm__ volatile("nop; nop");
    }
    return sink = block;
}

static void stacks(void)
{
    for (long i = 0; i < count; i++)
        items[i] = branch(i, 20);
    for (long i = 0; i < count; i++)
        free(items[i]);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } kinds[] = {{"threads", threads}, {"mappings", mappings}, {"blocks", blocks}, {"pools", pools},
                 {"depth", depth},     {"fibers", fibers},     {"stacks", stacks}};
    count = argc == 3 ? atol(argv[2]) : 0;
    items = calloc(count, sizeof *items);
    for (size_t i = 0; count > 0 && i < sizeof kinds / sizeof *kinds; i++)
        if (strcmp(argv[1], kinds[i].name) == 0)
            return kinds[i].run(), puts("done"), 0;
    return 2;
}
