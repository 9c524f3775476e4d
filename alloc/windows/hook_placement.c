/* Finds the allocators in the modules' import tables, and puts our hooks there. The C library's own calls of malloc go
 * through no table, so its imports of the heap's functions are hooked too. Those also catch a call through a pointer
 * from GetProcAddress, and a C library that is linked statically. */
#include <stdlib.h>
#include <string.h>

#include "alloc/windows/heap_destroy.h"
#include "alloc/windows/hooks.h"
#include "alloc/windows/next.h"
#include "os/loader.h"
#include "os/windows/imports.h"
#include "runtime/lifecycle/lifecycle.h"
#include "runtime/output/image.h"

static struct {
    bool links_us, imports_allocator;
} program;

static uintptr_t choose_hook(const struct win32_module *importer, const char *name, uintptr_t target)
{
    program.links_us |= importer->is_program && os_is_own_address(target);
    /* The system's other libraries keep their own heaps, which are not the program's business. */
    bool has_our_heaps = !importer->is_system || importer->is_c_library;
    if (has_our_heaps && strcmp(name, "HeapDestroy") == 0)
        return (uintptr_t)hook_heap_destroy;
    enum hooked_owner owner = hooks_owner(name);
    if (owner == HOOKED_HEAP ? !has_our_heaps : !owner || !os_is_libc_address(target))
        return 0;
    program.imports_allocator |=
        importer->is_program && (strcmp(name, "malloc") == 0 || strcmp(name, "HeapAlloc") == 0);
    uintptr_t hook = hooks_find(name, target);
    if (!hook)
        image_note_condition(CONDITION_NOT_HOOKED);
    return hook;
}

/* What these allocate as they start is theirs, and not the program's. */
static bool is_runtime(const struct win32_module *module)
{
    static const char *const names[] = {"libstdc++", "libgcc_s",  "libwinpthread", "libssp",
                                        "libc++",    "libunwind", "vcruntime",     "msvcp"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (win32_module_name_starts(module, names[i]))
            return true;
    return module->is_system || module->is_c_library;
}

static void hook_module(const struct win32_module *module)
{
    if (!imports_redirect(module, choose_hook))
        image_note_condition(CONDITION_NOT_HOOKED);
    if (module->started_first && !is_runtime(module))
        image_note_condition(CONDITION_STARTED_LATE);
}

static void do_nothing(void)
{
}

__attribute__((constructor)) static void on_load(void)
{
    static struct win32_watcher watcher = {.on_load = hook_module};
    /* Our start-up code calls atexit after the constructors. The first call allocates, so it must come before the
     * hooks. */
    atexit(do_nothing);
    /* Or else another thread's first hook might start the recording, and this one run on unrecorded meanwhile. */
    lifecycle_initialise(0);
    win32_watch_modules(&watcher);
    /* mingw's start-up code calls malloc, so a program that does not import it has its own. */
    next_is_shadowed = program.links_us && !program.imports_allocator;
    image_note_condition(next_is_shadowed ? CONDITION_MALLOC_SHADOWED : CONDITION_MALLOC_REACHED);
}
