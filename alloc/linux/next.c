#include "alloc/linux/next.h"

#include <string.h>

#include "os/critical.h"
#include "os/loader.h"
#include "runtime/output/image.h"

enum { MAX_HOOKED_LIBRARIES = 6 };

static void free_before_found(void *block)
{
    if (block && next_ensure_found())
        next_allocator.free(block);
}

struct allocator next_allocator = {.free = free_before_found};
_Atomic bool next_is_found;
OS_THREAD_LOCAL bool next_is_running_tls;

static bool follows_us;
static struct os_object allocator_library;
static struct os_object hooked_libraries[MAX_HOOKED_LIBRARIES];
static bool is_only_allocator[MAX_HOOKED_LIBRARIES];
static _Atomic size_t hooked_count;
static _Atomic uintptr_t suspect_start, suspect_end;

/* These weak references make the linker export the renamed functions from the executable. */
#define EACH_RENAMED(X)                                                                                                \
    X(malloc)                                                                                                          \
    X(free)                                                                                                            \
    X(calloc)                                                                                                          \
    X(realloc)                                                                                                         \
    X(aligned_alloc)                                                                                                   \
    X(memalign) X(posix_memalign) X(valloc) X(pvalloc) X(mallocx) X(rallocx) X(xallocx) X(dallocx) X(sdallocx)
#define DECLARE(name) extern void spall_next_##name(void) __attribute__((weak));
EACH_RENAMED(DECLARE)

bool next_is_library(void)
{
    return !spall_next_malloc;
}

void *next_symbol(const char *name)
{
#define TRY(renamed)                                                                                                   \
    if (spall_next_##renamed && strcmp(name, #renamed) == 0)                                                           \
        return (void *)spall_next_##renamed;
    EACH_RENAMED(TRY)
    return os_next_symbol(name);
}

static void *realloc_as_running(void *old, size_t size)
{
    bool was_running = next_is_running;
    next_is_running = true;
    void *block = next_allocator.realloc(old, size);
    next_is_running = was_running;
    return block;
}

/* valgrind replaces malloc by translating its code, so the loader's tables do not show it. */
static void notice_valgrind(void)
{
    static const char *const tools[] = {"/vgpreload_memcheck-", "/vgpreload_massif-", "/vgpreload_dhat-",
                                        "/vgpreload_helgrind-", "/vgpreload_drd-"};
    for (size_t i = 0; i < COUNT_OF(tools); i++)
        if (os_any_object_is_named(tools[i]))
            image_note_condition(CONDITION_VALGRIND);
}

bool next_find(void)
{
    static OS_THREAD_LOCAL volatile bool is_finding;
    if (is_finding)
        return false;
    os_critical_enter();
    is_finding = true;
    /* Threads that race here store the same values. */
#define FIND(name) *(void **)&next_allocator.name = next_symbol(#name)
    FIND(malloc);
    FIND(calloc);
    FIND(realloc);
    FIND(aligned_alloc);
    FIND(memalign);
    FIND(posix_memalign);
    FIND(valloc);
    FIND(pvalloc);
    FIND(free);
    FIND(mmap);
    FIND(munmap);
    FIND(mremap);
    /* glibc's realloc never calls one of our entry points, so it needs no wrapper. */
    next_allocator.plain_realloc =
        os_is_libc_address((uintptr_t)next_allocator.realloc) ? next_allocator.realloc : realloc_as_running;
    follows_us = os_symbol_binds_to_us("malloc");
    if (!os_is_libc_address((uintptr_t)next_allocator.malloc))
        os_find_object((uintptr_t)next_allocator.malloc, &allocator_library);
    else if (follows_us)
        image_note_condition(CONDITION_LIBC_MALLOC);
    notice_valgrind();
    STORE_RELEASE(next_is_found, true);
    is_finding = false;
    os_critical_leave();
    return true;
}

bool next_follows_us(void)
{
    return follows_us;
}

bool next_contains(const void *address)
{
    return os_object_holds(&allocator_library, (uintptr_t)address);
}

const struct os_object *next_library(void)
{
    return &allocator_library;
}

bool next_add_allocator(const struct os_object *library)
{
    if (hooked_count == MAX_HOOKED_LIBRARIES)
        return false;
    hooked_libraries[hooked_count] = *library;
    is_only_allocator[hooked_count] = os_object_is_named(library, "malloc");
    hooked_count++;
    return true;
}

bool next_is_hooked_code(uintptr_t address)
{
    for (size_t i = LOAD_ACQUIRE(hooked_count); i-- > 0;)
        if (os_object_holds(&hooked_libraries[i], address))
            return true;
    return false;
}

bool next_is_allocator_code(uintptr_t address)
{
    return next_contains((const void *)address) || next_is_hooked_code(address);
}

bool next_is_sanitizer(void)
{
    return allocator_library.handle && os_object_defines(&allocator_library, "__sanitizer_set_death_callback");
}

bool next_maps_heap_at(uintptr_t address)
{
    /* A library with another name may merely contain an allocator, and call it in ways that we do not see. */
    for (size_t i = LOAD_ACQUIRE(hooked_count); i-- > 0;)
        if (os_object_holds(&hooked_libraries[i], address) && is_only_allocator[i])
            return true;
    return next_is_library() && os_object_holds(&allocator_library, address);
}

void next_suspect_new(uintptr_t start, uintptr_t end)
{
    if (suspect_end)
        return;
    image_note_condition(CONDITION_OWN_NEW);
    suspect_start = start;
    suspect_end = end;
}

void next_notice_backtrace(const uint64_t *frames, size_t count)
{
    uintptr_t end = LOAD_ACQUIRE(suspect_end);
    /* An allocator that starts up may cause libc to allocate. That proves nothing. */
    if (LIKELY(!end) || count == 0 || os_is_libc_address(frames[0]) || os_is_loader_address(frames[0]))
        return;
    for (size_t i = 0; i < count; i++) {
        if (frames[i] > suspect_start && frames[i] <= end) {
            image_note_condition(CONDITION_NEW_REACHED);
            suspect_end = 0;
        }
    }
}

/* gcc's ASan refuses to start unless it is the first library, in case another takes its calls. We pass them all on. */
OS_EXPORT const char *asan_default_options(void) __asm__("__asan_default_options");

const char *asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
