/* Allocates in three scoped phases with pauses between them. EXTRA adds to one site, and SHIFT moves every line. */
#include "scenario.h"

#include <pthread.h>
#include <spall_alloc.h>

#ifndef EXTRA
#define EXTRA 0
#endif
#ifdef SHIFT
#line 500
CALLED void shifts_the_code(void)
{
    puts(arguments[0]);
}
#endif

typedef struct {
    char bytes[64];
} Node;

CALLED static void *xmalloc(size_t size)
{
    void *block = malloc(size);
    KEEP(block);
    return block;
}

CALLED static void *obtain(size_t size)
{
    void *block = malloc(size);
#ifndef EQUAL_FUNCTIONS
    KEEP(size);
#endif
    KEEP(block);
    return block;
}

/* Not a wrapper, whatever its name says. */
CALLED static void try_malloc(void)
{
    for (int i = 0; i < 1000 + EXTRA; i++)
        MARK(100);
}

CALLED static void leak_nodes(int count)
{
    for (int i = 0; i < count; i++)
        KEEP(SPALL_NEW(Node));
}

CALLED static void *spike(void *unused)
{
    void *blocks[100];
    spall_name_thread("=loader");
    for (int i = 0; i < 100; i++)
        blocks[i] = xmalloc(10000);
    usleep(5000);
    for (int i = 0; i < 100; i++)
        free(blocks[i]);
    return unused;
}

int main(void)
{
    static char pool[256];
    pthread_t thread;
    void *temporary;
    {
        SPALL_SCOPE("first");
        leak_nodes(10);
        temporary = obtain(7000);
    }
    usleep(1000);
    {
        SPALL_SCOPE("second");
        leak_nodes(20);
        pthread_create(&thread, NULL, spike, NULL);
        pthread_join(thread, NULL);
    }
    usleep(1000);
    {
        SPALL_SCOPE("third");
        free(temporary);
        try_malloc();
        spall_record_alloc(pool, sizeof pool, "+Pooled \"cell\"");
    }
    return 0;
}
