/* Finds where symbols bind, from the objects' dynamic sections. dlsym cannot tell: it returns the stub of a non-PIE
 * program that merely takes a function's address. */
#include "os/loader.h"

#include <link.h>
#include <string.h>

#include "os/linux/dynamic_section.h"
#include "os/lock.h"

bool os_symbol_binds_to_us(const char *name)
{
    if (os_was_attached())
        return !dynamic_find_symbol(_r_debug.r_map, name);
    struct os_object own;
    if (!os_find_object((uintptr_t)os_symbol_binds_to_us, &own))
        return false;
    for (const struct link_map *earlier = ((const struct link_map *)own.handle)->l_prev; earlier;
         earlier = earlier->l_prev)
        if (dynamic_find_symbol(earlier, name))
            return false;
    return true;
}

uintptr_t os_first_definition(const char *name)
{
    uintptr_t own = os_attached_own_definition(name);
    if (own)
        return own;
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
        const ElfW(Sym) *symbol = dynamic_find_symbol(map, name);
        if (symbol)
            return map->l_addr + symbol->st_value;
    }
    return 0;
}

static bool is_named(const struct link_map *map, const char *text)
{
    const char *slash = strrchr(map->l_name, '/');
    return strstr(slash ? slash : map->l_name, text) != NULL;
}

bool os_any_object_is_named(const char *text)
{
    const struct link_map *map = _r_debug.r_map;
    while (map && !is_named(map, text))
        map = map->l_next;
    return map != NULL;
}

bool os_object_is_named(const struct os_object *object, const char *text)
{
    return is_named(object->handle, text);
}

bool os_object_is_executable(const struct os_object *object)
{
    return object->handle == _r_debug.r_map;
}

bool os_object_defines(const struct os_object *object, const char *name)
{
    return dynamic_find_symbol(object->handle, name) != NULL;
}

const char *os_import_at(const struct os_object *object, uintptr_t slot)
{
    struct dynamic_imports imports = dynamic_imports_of(object->handle);
    imports.includes_defined = true;
    for (struct dynamic_import import; dynamic_next_import(&imports, &import);)
        if ((uintptr_t)import.slot == slot)
            return import.name;
    return NULL;
}

static bool imports_from_libc(const struct link_map *object, const char *name)
{
    struct dynamic_imports imports = dynamic_imports_of(object);
    for (struct dynamic_import import; dynamic_next_import(&imports, &import);) {
        if (strcmp(import.name, name) != 0)
            continue;
        uintptr_t bound;
        memcpy(&bound, import.slot, sizeof bound);
        if (os_is_libc_address(bound))
            return true;
    }
    return false;
}

static struct os_lock search_lock;
static _Atomic unsigned unloads_under_way;

void os_unload_begin(void)
{
    os_lock_critical(&search_lock, LOCK_LINK_MAPS);
    unloads_under_way++;
    os_unlock_critical(&search_lock);
}

void os_unload_end(void)
{
    unloads_under_way--;
}

bool os_any_object_binds_to_libc(const char *name)
{
    bool is_found = false;
    bool is_past_loader = false;
    os_lock(&search_lock, LOCK_LINK_MAPS);
    /* Skip the search during a dlclose, which has just made one. */
    for (const struct link_map *map = unloads_under_way ? NULL : _r_debug.r_map; map && !is_found; map = map->l_next) {
        struct os_object whole; /* os_find_object finds only objects that are fully loaded */
        is_found = is_past_loader && os_find_object((uintptr_t)map->l_ld, &whole) && imports_from_libc(map, name);
        is_past_loader |= os_is_loader_address((uintptr_t)map->l_ld);
    }
    os_unlock(&search_lock);
    return is_found;
}

void os_visit_objects(void (*visit)(const struct os_object *object))
{
    os_lock(&search_lock, LOCK_LINK_MAPS);
    struct os_object object;
    for (const struct link_map *map = unloads_under_way ? NULL : _r_debug.r_map; map; map = map->l_next)
        if (os_find_object((uintptr_t)map->l_ld, &object))
            visit(&object);
    os_unlock(&search_lock);
}
