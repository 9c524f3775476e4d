/* os_bind_to_libc: rewrites this library's own GOT. In most programs there is nothing to change. */
#include "os/loader.h"

#include <gnu/lib-names.h>
#include <string.h>
#include <sys/auxv.h>

#include "os/linux/dynamic_section.h"
#include "os/patch.h"

static uintptr_t function_in(const struct link_map *libc, const char *name)
{
    const ElfW(Sym) *symbol = dynamic_find_symbol(libc, name);
    if (!symbol)
        return 0;
    uintptr_t address = libc->l_addr + symbol->st_value;
    /* Such a symbol is a function that chooses the implementation for this processor. */
    return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? ((uintptr_t(*)(uint64_t))address)(getauxval(AT_HWCAP))
                                                           : address;
}

void os_bind_to_libc(void)
{
    const struct link_map *own = NULL, *libc = NULL;
    for (const struct link_map *map = _r_debug.r_map; map && !(own && libc); map = map->l_next) {
        if (map->l_ld == _DYNAMIC)
            own = map;
        else if (!libc && strcmp(dynamic_soname(map), LIBC_SO) == 0)
            libc = map;
    }
    if (!own || !libc)
        return;
    struct dynamic_imports imports = dynamic_imports_of(own);
    for (struct dynamic_import import; dynamic_next_import(&imports, &import);) {
        uintptr_t bound = import.is_function ? *(const uintptr_t *)import.slot : 0;
        /* libc's code lies before its dynamic section. */
        if (!bound || (bound >= libc->l_addr && bound < (uintptr_t)libc->l_ld))
            continue;
        uintptr_t function = function_in(libc, import.name);
        if (function && function != bound)
            os_patch_word((uintptr_t)import.slot, function);
    }
}
