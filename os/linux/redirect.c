#include "os/redirect.h"

#include "os/linux/dynamic_section.h"
#include "os/patch.h"

struct redirections {
    const struct os_object *library;
    const struct os_redirection *first, *end;
};

bool os_redirection_find(const struct os_object *library, const char *name, struct os_redirection *redirection)
{
    const ElfW(Sym) *symbol = dynamic_find_symbol(library->handle, name);
    if (!symbol || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
        return false;
    *redirection = (struct os_redirection){library->bias + symbol->st_value, 0, symbol};
    return os_first_definition(name) == redirection->original;
}

static const struct os_redirection *find(const struct redirections *all, const char *name)
{
    const void *symbol = dynamic_find_symbol(all->library->handle, name);
    for (const struct os_redirection *one = all->first; symbol && one < all->end; one++)
        if (one->symbol == symbol)
            return one;
    return NULL;
}

static bool rebind(const struct redirections *all, const struct os_object *object, bool is_exempt)
{
    bool is_done = true;
    struct dynamic_imports imports = dynamic_imports_of(object->handle);
    imports.includes_defined = true;
    for (struct dynamic_import import; dynamic_next_import(&imports, &import);) {
        uintptr_t slot = (uintptr_t)import.slot;
        if (slot % sizeof slot != 0)
            continue;
        /* Until its first call, a lazy reference points into its own object. */
        uintptr_t bound = *(const uintptr_t *)slot;
        const struct os_redirection *one =
            os_object_holds(is_exempt ? object : all->library, bound) ? find(all, import.name) : NULL;
        if (one && is_exempt != (bound == one->original))
            is_done &= os_patch_word(slot, is_exempt ? one->original : one->replacement);
    }
    return is_done;
}

bool os_redirect(const struct os_object *library, const struct os_object *exempt,
                 const struct os_redirection *redirections, size_t count)
{
    const struct redirections all = {library, redirections, redirections + count};
    /* If these calls came to us too, their blocks would count twice. */
    if (!rebind(&all, library, true) || (exempt->handle && !rebind(&all, exempt, true)))
        return false;
    bool is_done = true;
    for (const struct os_redirection *one = all.first; one < all.end; one++)
        is_done &=
            os_patch_word((uintptr_t)one->symbol + offsetof(ElfW(Sym), st_value), one->replacement - library->bias);
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
        struct os_object object;
        if (map != library->handle && map != exempt->handle && os_find_object((uintptr_t)map->l_ld, &object))
            is_done &= rebind(&all, &object, false);
    }
    return is_done;
}
