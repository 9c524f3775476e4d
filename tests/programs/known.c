/* Uses every C entry point with sizes of its own, all inside work(), on three threads. */
#include "scenario.h"

#include <malloc.h>
#include <pthread.h>
#ifdef WITH_JEMALLOC
#include <jemalloc/jemalloc.h>
#endif

static void *volatile leaked;

CALLED static void *work(void *unused)
{
    void *blocks[8];
    blocks[0] = malloc(1001);
    blocks[1] = calloc(2, 501);
    blocks[2] = aligned_alloc(64, 1024);
    blocks[3] = memalign(128, 1004);
    CHECK(posix_memalign(&blocks[4], 256, 1005) == 0);
    blocks[5] = valloc(1006);
    blocks[6] = realloc(leaked == blocks ? blocks[0] : NULL, 1007);
    KEEP(blocks);
    blocks[6] = realloc(blocks[6], 100008);
    KEEP(blocks);
    blocks[6] = reallocarray(blocks[6], 1009, 2);
#ifdef WITH_JEMALLOC
    blocks[7] = mallocx(1010, MALLOCX_ZERO);
    blocks[7] = rallocx(blocks[7], 2011, 0);
    CHECK(xallocx(blocks[7], 2012, 0, 0) >= 2012);
    dallocx(blocks[7], 0);
    sdallocx(mallocx(1013, 0), 1013, 0);
    blocks[7] = NULL;
#else
    blocks[7] = pvalloc(1010);
#endif
    KEEP(blocks);
    for (int i = 0; i < 8; i++)
        free(blocks[i]);
    leaked = malloc(4321);
    return unused;
}

int main(void)
{
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    work(NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    puts("done");
    return 7;
}
