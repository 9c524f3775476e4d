#include "alloc/linux/libc_symbols.h"

#include <string.h>
#include <sys/single_threaded.h>

#include "alloc/linux/next.h"
#include "os/linux/dynamic_section.h"
#include "os/patch.h"
#include "runtime/output/image.h"

#define PREFIX "__libc_"
enum { PREFIX_LENGTH = sizeof PREFIX - 1 };

/* Each is redirected with and without the prefix, if libc defines it. */
static const char names[][24] = {PREFIX "malloc",  PREFIX "free",          PREFIX "calloc",
                                 PREFIX "realloc", PREFIX "memalign",      PREFIX "valloc",
                                 PREFIX "pvalloc", PREFIX "aligned_alloc", PREFIX "posix_memalign"};

static bool is_prefixed_name(const char *name)
{
    if (name[0] != '_' || strncmp(name, PREFIX, PREFIX_LENGTH) != 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

/* A wrapper ahead of us or behind us needs the real functions, or it would call itself or count a block twice. */
static bool is_only_wrapper(const struct os_object *libc)
{
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *name = names[i] + PREFIX_LENGTH;
        uintptr_t prefixed = os_first_definition(names[i]);
        if (!os_is_own_address(os_first_definition(name)) || !os_object_holds(libc, (uintptr_t)next_symbol(name)) ||
            (prefixed && !os_object_holds(libc, prefixed)))
            return false;
    }
    return true;
}

static bool may_name_libc(const struct link_map *map)
{
    struct dynamic_imports imports = dynamic_imports_of(map);
    for (struct dynamic_import import; dynamic_next_import(&imports, &import);)
        if ((import.name[0] == 'd' && strcmp(import.name, "dlopen") == 0) || is_prefixed_name(import.name))
            return true;
    return false;
}

static bool is_needed(const struct os_object *libc)
{
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next)
        if (map != libc->handle && map->l_ld != _DYNAMIC && may_name_libc(map))
            return true;
    return false;
}

/* A lazy reference is left to the loader, which will read the changed symbol. */
static void rebind(const struct link_map *map, const struct os_object *libc)
{
    struct dynamic_imports imports = dynamic_imports_of(map);
    for (struct dynamic_import import; dynamic_next_import(&imports, &import);) {
        uintptr_t slot = (uintptr_t)import.slot;
        if (is_prefixed_name(import.name) && slot % sizeof slot == 0 &&
            os_object_holds(libc, *(const uintptr_t *)slot) &&
            !os_patch_word(slot, os_first_definition(import.name + PREFIX_LENGTH)))
            image_note_condition(CONDITION_NOT_HOOKED);
    }
}

static void change_symbol(const struct os_object *libc, const char *name, uintptr_t replacement)
{
    const ElfW(Sym) *symbol = dynamic_find_symbol(libc->handle, name);
    if (symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
        !os_patch_word((uintptr_t)&symbol->st_value, replacement - libc->bias))
        image_note_condition(CONDITION_NOT_HOOKED);
}

void libc_symbols_redirect(void)
{
    /* Another thread might still be in next_find, and would take our malloc for the next one. */
    struct os_object libc;
    if (!__libc_single_threaded || os_was_attached() || !os_is_libc_address((uintptr_t)next_allocator.malloc) ||
        !os_find_object((uintptr_t)next_allocator.malloc, &libc) || !is_needed(&libc) || !is_only_wrapper(&libc))
        return;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        uintptr_t ours = os_first_definition(names[i] + PREFIX_LENGTH);
        change_symbol(&libc, names[i], ours);
        change_symbol(&libc, names[i] + PREFIX_LENGTH, ours);
    }
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next)
        rebind(map, &libc);
}
