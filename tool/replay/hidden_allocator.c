#include "tool/replay/hidden_allocator.h"

/* The allocator's own frames are the innermost. */
enum { MAX_FRAMES = 6 };

static const struct {
    const char *name;
    const char *library;      /* the start of its file's name */
    const char *functions[8]; /* the starts of their names */
} allocators[] = {
    {"jemalloc", "libjemalloc", {"je_pages_", "je_extent_", "je_base_", "_rjem_", "je_arrow_", "duckdb_je_"}},
    {"mimalloc", "libmimalloc", {"mi_os_", "_mi_os_", "_mi_prim_", "mi_unix_mmap", "_mi_malloc_generic"}},
    {"tcmalloc", "libtcmalloc", {"tcmalloc::", "TCMalloc_SystemAlloc"}},
    {"rpmalloc", "librpmalloc", {"rpmalloc", "_rpmalloc_"}},
    {"snmalloc", "libsnmalloc", {"snmalloc::"}},
};

static const char *allocator_of_function(const char *function)
{
    for (size_t i = 0; i < G_N_ELEMENTS(allocators); i++)
        for (const char *const *start = allocators[i].functions; *start; start++)
            if (g_str_has_prefix(function, *start))
                return allocators[i].name;
    return NULL;
}

const char *hidden_allocator_in(const struct stack_node *stack)
{
    const char *slash = stack ? strrchr(location_module(stack->location), '/') : NULL;
    for (size_t i = 0; slash && i < G_N_ELEMENTS(allocators); i++)
        if (g_str_has_prefix(slash + 1, allocators[i].library))
            return allocators[i].name;
    const char *name = NULL;
    for (int level = 0; stack && level < MAX_FRAMES && !name; level++, stack = stack->caller) {
        uint32_t count = 0;
        const struct source_frame *frames = location_frames(stack->location, &count);
        name = allocator_of_function(frames[count - 1].function);
    }
    return name;
}
