/* Allocates in every way that Windows has, with a size of its own for each. */
#include "../scenario.h"

#include <malloc.h>
#include <spall_alloc.h>
#include <windows.h>

struct node {
    char payload[1201];
};

CALLED static void *kept(void *block)
{
    CHECK(block);
    KEEP(block);
    return block;
}

CALLED static void family(void)
{
    static char text[1011];
    static wchar_t wide[506];
    memset(text, 'x', sizeof text - 1);
    for (size_t i = 0; i + 1 < ARRAYSIZE(wide); i++)
        wide[i] = 'x';
    KEEP(text);
    free(kept(malloc(1001)));
    free(kept(calloc(2, 501)));
    free(kept(realloc(kept(malloc(1003)), 100004)));
    CHECK(!realloc(kept(malloc(1005)), 0));
    _aligned_free(kept(_aligned_realloc(kept(_aligned_malloc(1006, 128)), 100007, 128)));
    _aligned_free(kept(_aligned_offset_malloc(1008, 64, 8)));
    free(kept(_expand(kept(malloc(1010)), 1009)));
    free(kept(_strdup(text)));
    free(kept(_wcsdup(wide)));
    HANDLE heap = GetProcessHeap();
    HeapFree(heap, 0, kept(HeapReAlloc(heap, 0, kept(HeapAlloc(heap, 0, 1013)), 100014)));
    HANDLE own_heap = HeapCreate(0, 0, 0);
    kept(HeapAlloc(own_heap, 0, 1015));
    kept(HeapAlloc(own_heap, 0, 3000016));
    HeapDestroy(own_heap);
    free(kept(SPALL_NEW(struct node)));

    volatile size_t too_much = SIZE_MAX / 2;
    void *stays = kept(malloc(4321));
    CHECK(!realloc(stays, too_much));
    errno = 0;
    CHECK(!SPALL_NEW_ARRAY(int, too_much) && errno == ENOMEM);
}

/* These pointers come from no import table. */
CALLED static void by_address(void)
{
    static const char *const libraries[] = {"msvcrt.dll", "ucrtbase.dll"};
    for (size_t i = 0; i < ARRAYSIZE(libraries); i++) {
        HMODULE library = LoadLibraryA(libraries[i]);
        void *(*allocate)(size_t) = (void *)GetProcAddress(library, "malloc");
        void (*release)(void *) = (void *)GetProcAddress(library, "free");
        release(kept(allocate(1101)));
    }
}

CALLED static void plugins(void)
{
    for (char **path = arguments + 2; *path; path++) {
        HMODULE plugin = LoadLibraryA(*path);
        CHECK(plugin);
        ((void (*)(void))(void *)GetProcAddress(plugin, "plugin_work"))();
        CHECK(FreeLibrary(plugin));
    }
}

CALLED static void traced_leaf(void)
{
    KEEP(arguments);
}

/* Enough events to write chunks, map tables and find modules. */
CALLED static void error_numbers(void)
{
    for (DWORD i = 0; i < 100000; i++) {
        errno = EDOM;
        SetLastError(i);
        SPALL_SCOPE("scope");
        traced_leaf();
        MARK(24);
        CHECK(GetLastError() == i && errno == EDOM);
    }
}

CALLED static void counters(void)
{
    static const char *volatile text = "nine char";
    spall_counter_t counter;
    CHECK(spall_sees_allocations());
    spall_counter_begin(&counter);
    MARK(100);
    free(kept(_strdup(text)));
    free(kept(SPALL_NEW(struct node)));
    spall_counter_end(&counter);
    printf("%u %u\n", (unsigned)counter.count, (unsigned)counter.bytes);
    fflush(stdout);
    SPALL_ASSERT_NO_ALLOC();
    if (arguments[2])
        MARK(7);
}

CALLED static void pools(void)
{
    static char memory[3][33];
    spall_pool_t pool = SPALL_POOL("level");
    for (int i = 0; i < 3; i++)
        spall_pool_alloc(&pool, memory[i], sizeof memory[i], "Cell");
    spall_pool_free(&pool, memory[0]);
    CHECK(!spall_snapshot("copy"));
}

int main(int count, char **words)
{
    CHECK(count > 1);
    arguments = words;
    SCENARIO(family)
    SCENARIO(by_address)
    SCENARIO(plugins)
    SCENARIO(error_numbers)
    SCENARIO(counters)
    SCENARIO(pools)
    return 0;
}
