/* Ways in and out of the heap other than the standard functions. The blocks of interest have 5,000 bytes or more. */
#include <dlfcn.h>
#include <fcntl.h>
#include <spall_native_auto.h>
#include <stdint.h>
#include <sys/mman.h>

#include "scenario.h"

#define WEAK __attribute__((weak))
WEAK void free_sized(void *, size_t), free_aligned_sized(void *, size_t, size_t), je_free(void *), mi_free(void *);
WEAK void *reallocf(void *, size_t), *je_malloc(size_t), *mi_malloc(size_t), *mi_heap_new(void);
WEAK void *mi_heap_calloc(void *, size_t, size_t), *mi_realloc_aligned(void *, size_t, size_t), mi_heap_destroy(void *);
WEAK void *tc_malloc(size_t), *tc_newarray(size_t), *tc_realloc(void *, size_t), tc_free(void *),
    tc_deletearray(void *);
WEAK int mi_posix_memalign(void **, size_t, size_t);
WEAK char *mi_strdup(const char *);
#pragma weak spall_auto_init

enum { UNIT = 64 << 10 };

static const char *text_of_size(size_t size)
{
    static char text[8000];
    memset(text, 'x', size - 1);
    text[size - 1] = '\0';
    return text;
}

static void probes(void)
{
    static const char *const names[] = {"mi_malloc", "tc_free", "je_malloc", "free_aligned_sized", "reallocf"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        printf("%d ", dlsym(RTLD_DEFAULT, names[i]) != NULL);
    printf("%d %d\n", free_sized != NULL, mi_free != NULL);
}

static void extensions(void)
{
    static void (*volatile from_data)(void *, size_t) = free_sized;
    void (*from_dlsym)(void *, size_t) = dlsym(RTLD_DEFAULT, "free_sized");
    free_sized(malloc(5001), 5001);
    from_data(malloc(5002), 5002);
    from_dlsym(malloc(5003), 5003);
    free_aligned_sized(aligned_alloc(64, 5056), 64, 5056);
    KEEP(strdup(text_of_size(5004)));
    KEEP(strndup(text_of_size(6000), 5004));
    CHECK(!reallocf(reallocf(malloc(5006), 5007), SIZE_MAX / 2) && errno == ENOMEM);
}

static void prefixed(void)
{
    je_free(je_malloc(5001));
    KEEP(je_malloc(5002));
    MARK(5003);
}

static void mimalloc(void)
{
    void *block = NULL;
    mi_free(malloc(5001));
    free(mi_malloc(5002));
    KEEP(mi_realloc_aligned(mi_heap_calloc(mi_heap_new(), 2, 2502), 5005, 64));
    CHECK(mi_posix_memalign(&block, 64, 5006) == 0 && !mi_realloc_aligned(block, SIZE_MAX / 2, 64));
    mi_free(mi_strdup(text_of_size(5007)));
    free(strdup(text_of_size(5008)));
    mi_free(mi_malloc(100 << 20));
}

static void whole_heap(void)
{
    void *heap = mi_heap_new();
    KEEP(mi_heap_calloc(heap, 1, 5001));
    mi_heap_destroy(heap);
}

static void tcmalloc(void)
{
    tc_free(malloc(5001));
    free(tc_malloc(5002));
    tc_deletearray(tc_newarray(5003));
    KEEP(tc_realloc(tc_malloc(5004), 5005));
}

static void missed_free(void)
{
    void *block = malloc(5001);
    ((void (*)(void *))dlsym(NULL, "__libc_free"))(block);
    CHECK(malloc(5001) == block);
}

static char *map(size_t units, int flags)
{
    char *start = mmap(NULL, units * UNIT, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
    CHECK(start != MAP_FAILED);
    return start;
}

/* Named as in jemalloc. */
CALLED void *je_pages_map(void)
{
    void *start = mmap(NULL, UNIT, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    KEEP(start);
    return start;
}

static void from_sbrk(void)
{
    KEEP(memset(sbrk(80 << 20), 1, 80 << 20));
}

static void from_file(void)
{
    int fd = memfd_create("data", 0);
    CHECK(ftruncate(fd, 80 << 20) == 0);
    KEEP(memset(mmap(NULL, 80 << 20, PROT_WRITE, MAP_SHARED, fd, 0), 1, 80 << 20));
}

static char *remap(char *old, size_t old_units, size_t units, int flags, char *wanted)
{
    char *start = mremap(old, old_units * UNIT, units * UNIT, flags, wanted);
    CHECK(start != MAP_FAILED);
    return start;
}

static void remap_modes(void)
{
    char *early = map(1, MAP_PRIVATE), *early_shared = map(19, MAP_SHARED);
    char *file = mmap(NULL, UNIT, PROT_READ, MAP_PRIVATE, open("/proc/self/exe", O_RDONLY), 0);
    CHECK(spall_auto_init("out.spall"));
    remap(early, 1, 2, MREMAP_MAYMOVE, NULL);
    remap(early_shared, 19, 18, 0, NULL);
    remap(file, 1, 30, MREMAP_MAYMOVE, NULL);
    remap(map(20, MAP_PRIVATE), 20, 3, 0, NULL);
    remap(map(4, MAP_SHARED), 0, 4, MREMAP_MAYMOVE, NULL);
    remap(map(5, MAP_PRIVATE), 5, 5, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, NULL);
    remap(map(6, MAP_PRIVATE), 6, 7, MREMAP_MAYMOVE | MREMAP_FIXED, map(15, MAP_PRIVATE));
    remap(map(20, MAP_PRIVATE) + (size_t)9 * UNIT, 1, 11, MREMAP_MAYMOVE, NULL);
}

/* Maps over and unmaps random parts of one region, and prints how many bytes are left. */
static void random_ranges(void)
{
    enum { UNITS = 4000 };
    static char is_mapped[UNITS];
    char *region = map(UNITS, MAP_PRIVATE | MAP_NORESERVE);
    memset(is_mapped, 1, UNITS);
    unsigned seed = 1;
    for (int i = 0; i < 6000; i++) {
        size_t count = 1 + rand_r(&seed) % 5, first = rand_r(&seed) % (UNITS - count);
        int is_added = rand_r(&seed) % 2;
        /* A file's mapping ends the anonymous one, and leaves no hole for others to fall into. */
        static int fd;
        fd = fd ? fd : open("/proc/self/exe", O_RDONLY);
        CHECK(mmap(region + first * UNIT, count * UNIT, PROT_READ,
                   MAP_PRIVATE | MAP_FIXED | (is_added ? MAP_ANONYMOUS : 0), is_added ? -1 : fd, 0) != MAP_FAILED);
        memset(is_mapped + first, is_added, count);
    }
    CHECK(munmap(region, (size_t)UNITS / 2 * UNIT) == 0);
    size_t left = 0;
    for (int i = UNITS / 2; i < UNITS; i++)
        left += is_mapped[i];
    printf("%zu\n", left * UNIT);
}

int main(int count, char **given)
{
    CHECK(count > 1);
    arguments = given;
    SCENARIO(probes)
    SCENARIO(extensions)
    SCENARIO(prefixed)
    SCENARIO(mimalloc)
    SCENARIO(whole_heap)
    SCENARIO(tcmalloc)
    SCENARIO(missed_free)
    SCENARIO(je_pages_map)
    SCENARIO(from_sbrk)
    SCENARIO(from_file)
    SCENARIO(remap_modes)
    SCENARIO(random_ranges)
    MARK(10);
}
