/* Finds where symbols bind, from the objects' dynamic sections. dlsym cannot tell: it returns the stub of a non-PIE
 * program that merely takes a function's address. */
#include "os/loader.h"

#include <link.h>
#include <string.h>

#include "os/lock.h"

static uintptr_t dynamic_value(const struct link_map *object, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

static const void *dynamic_table(const struct link_map *object, ElfW(Sxword) tag)
{
    /* The loader adds the bias in place, except where the section is read-only. */
    uintptr_t address = dynamic_value(object, tag);
    return (const void *)(address && address < object->l_addr ? address + object->l_addr : address);
}

static bool symbol_is(const struct link_map *object, size_t index, const char *name, bool defined)
{
    const ElfW(Sym) *symbols = dynamic_table(object, DT_SYMTAB);
    const char *names = dynamic_table(object, DT_STRTAB);
    return symbols && names && (symbols[index].st_shndx != SHN_UNDEF) == defined &&
           strcmp(names + symbols[index].st_name, name) == 0;
}

static bool defines(const struct link_map *object, const char *name)
{
    const uint32_t *table = dynamic_table(object, DT_GNU_HASH);
    if (!table) {
        table = dynamic_table(object, DT_HASH);
        for (size_t index = 0; table && index < table[1]; index++)
            if (symbol_is(object, index, name, true))
                return true;
        return false;
    }
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (uint8_t)*letter;
    const uint32_t *buckets = table + 4 + table[2] * (sizeof(uintptr_t) / sizeof *table);
    const uint32_t *chain = buckets + table[0];
    for (uint32_t index = table[0] ? buckets[hash % table[0]] : 0; index != 0; index++) {
        if (symbol_is(object, index, name, true))
            return true;
        if (chain[index - table[1]] & 1)
            break;
    }
    return false;
}

bool os_symbol_binds_to_us(const char *name)
{
    struct os_object own;
    if (!os_find_object((uintptr_t)os_symbol_binds_to_us, &own))
        return false;
    for (const struct link_map *earlier = ((const struct link_map *)own.handle)->l_prev; earlier;
         earlier = earlier->l_prev)
        if (defines(earlier, name))
            return false;
    return true;
}

static bool relocations_reach_libc(const struct link_map *object, ElfW(Sxword) table_tag, ElfW(Sxword) size_tag,
                                   const char *name)
{
    const ElfW(Rela) *relocations = dynamic_table(object, table_tag);
    size_t count = relocations ? dynamic_value(object, size_tag) / sizeof *relocations : 0;
    /* Skip the relative relocations, which name no symbol. The linker puts them first. */
    for (size_t i = table_tag == DT_RELA ? dynamic_value(object, DT_RELACOUNT) : 0; i < count; i++) {
        if (!symbol_is(object, ELF64_R_SYM(relocations[i].r_info), name, false))
            continue;
        uintptr_t bound;
        memcpy(&bound, (const void *)(object->l_addr + relocations[i].r_offset), sizeof bound);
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
        is_found = is_past_loader && os_find_object((uintptr_t)map->l_ld, &whole) &&
                   (relocations_reach_libc(map, DT_JMPREL, DT_PLTRELSZ, name) ||
                    relocations_reach_libc(map, DT_RELA, DT_RELASZ, name));
        is_past_loader |= os_is_loader_address((uintptr_t)map->l_ld);
    }
    os_unlock(&search_lock);
    return is_found;
}
