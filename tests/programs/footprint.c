/* Memory that is not simply the heap: pools, mappings, and what the kernel and the allocator hold. */
#include "scenario.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>

#ifdef WITH_POOLS
#include <spall_alloc.h>

/* The outer pool, the inner one and the heap all have a block at one address. */
CALLED static void nested_pools(void)
{
    spall_pool_t outer = SPALL_POOL("outer"), inner = SPALL_POOL("inner");
    char *backing = malloc(100000);
    spall_pool_alloc(&outer, backing, 50000, "struct Slab");
    for (int i = 0; i < 1000; i++)
        spall_pool_alloc(&inner, backing + 40 * (size_t)i, 40, "Item");
    for (int i = 0; i < 100; i++)
        spall_pool_free(&inner, backing + 40 * (size_t)i);
    spall_record_alloc(backing, 7, NULL);
    spall_pool_t moved = inner;
    spall_pool_release(&moved);
    spall_pool_alloc(&moved, backing, 24, "Late");
    spall_pool_release(&(spall_pool_t)SPALL_POOL("never used"));
}

CALLED static void many_resets(void)
{
    static char level_data[64];
    spall_pool_t level = SPALL_POOL("level"), frame = SPALL_POOL("frame");
    spall_pool_alloc(&level, level_data, sizeof level_data, NULL);
    for (int i = 0; i < 70000; i++) {
        spall_pool_alloc(&frame, level_data, 8, NULL);
        spall_pool_release(&frame);
    }
}

static spall_pool_t shared_pool = SPALL_POOL("shared");

CALLED static void *use_shared_pool(void *base)
{
    for (size_t i = 0; i < 20000; i++) {
        spall_pool_alloc(&shared_pool, (char *)base + 16 * i, 16, NULL);
        if (i % 10)
            spall_pool_free(&shared_pool, (char *)base + 16 * i);
    }
    return NULL;
}

CALLED static void pool_in_threads(void)
{
    static char space[3][16 * 20000];
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, use_shared_pool, space[i]);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    spall_pool_release(&shared_pool);
}
#endif

enum { UNIT = 64 << 10, MIB = 1 << 20 };

#define MAP(address, units, access, flags) mmap(address, (size_t)(units)*UNIT, access, MAP_ANONYMOUS | (flags), -1, 0)

CALLED static char *map_then_trim(void)
{
    char *pages = MAP(NULL, 10, PROT_READ | PROT_WRITE, MAP_PRIVATE);
    KEEP(pages);
    return pages;
}

CALLED static void map_then_grow(void)
{
    char *pages = MAP(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE);
    CHECK(mremap(pages, UNIT, 20 * (size_t)UNIT, MREMAP_MAYMOVE) != MAP_FAILED);
}

CALLED static void reserve_then_commit(void)
{
    char *pages = MAP(NULL, 100, PROT_NONE, MAP_PRIVATE);
    CHECK(MAP(pages + UNIT, 2, PROT_READ, MAP_PRIVATE | MAP_FIXED) == pages + UNIT);
}

CALLED static void mappings(void)
{
    char *pages = map_then_trim();
    CHECK(munmap(pages, UNIT) == 0 && munmap(pages + 4 * (size_t)UNIT, 2 * (size_t)UNIT) == 0);
    CHECK(munmap(pages + 1, UNIT) == -1 && errno == EINVAL);
    CHECK(MAP(NULL, 0, PROT_READ, MAP_PRIVATE) == MAP_FAILED && errno == EINVAL);
    errno = 77;
    map_then_grow();
    reserve_then_commit();
    CHECK(munmap(MAP(NULL, 3, PROT_READ, MAP_SHARED), 3 * (size_t)UNIT) == 0 && errno == 77);
    CHECK(mmap(NULL, UNIT, PROT_READ, MAP_PRIVATE, open(arguments[0], O_RDONLY), 0) != MAP_FAILED);
    MARK(30 * (size_t)MIB);
}

/* 32 MiB of small blocks, of which one in 16 stays and pins the rest. Each pause outlasts the gauge interval. */
CALLED static void fragments(void)
{
    static char *blocks[32 * MIB / 1000];
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
        blocks[i] = memset(malloc(1000), 1, 1000);
    usleep(300000);
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
        if (i % 16)
            free(blocks[i]);
}

CALLED static void shrinks(void)
{
    char *block = memset(malloc(40 * (size_t)MIB), 1, 40 * (size_t)MIB);
    KEEP(block);
    usleep(300000);
    KEEP(realloc(block, 10));
}

int main(int count, char **words)
{
    CHECK(count > 1);
    arguments = words;
#ifdef WITH_POOLS
    SCENARIO(nested_pools)
    SCENARIO(many_resets)
    SCENARIO(pool_in_threads)
#endif
    SCENARIO(mappings)
    SCENARIO(shrinks)
    SCENARIO(fragments)
    return 0;
}
