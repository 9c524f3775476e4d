#include "os/linux/dynamic_section.h"

#include <string.h>

#include "os/compiler.h"

enum { VERSION_IS_HIDDEN = 0x8000 };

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

const char *dynamic_soname(const struct link_map *object)
{
    const char *names = dynamic_table(object, DT_STRTAB);
    return names ? names + dynamic_value(object, DT_SONAME) : "";
}

/* The definition at `index` if it is of this name and better than `best`; otherwise `best`. */
static const ElfW(Sym) * choose(const struct link_map *object, size_t index, const char *name, const ElfW(Sym) * best)
{
    const ElfW(Sym) *symbols = dynamic_table(object, DT_SYMTAB);
    const char *names = dynamic_table(object, DT_STRTAB);
    if (!symbols || !names || symbols[index].st_shndx == SHN_UNDEF || strcmp(names + symbols[index].st_name, name) != 0)
        return best;
    const ElfW(Versym) *versions = dynamic_table(object, DT_VERSYM);
    return best && versions && (versions[index] & VERSION_IS_HIDDEN) ? best : &symbols[index];
}

static const uint32_t *gnu_hash_buckets(const uint32_t *table)
{
    return table + 4 + table[2] * (sizeof(uintptr_t) / sizeof *table);
}

const ElfW(Sym) * dynamic_find_symbol(const struct link_map *object, const char *name)
{
    const ElfW(Sym) *best = NULL;
    const uint32_t *table = dynamic_table(object, DT_GNU_HASH);
    if (!table) {
        table = dynamic_table(object, DT_HASH);
        for (size_t index = 0; table && index < table[1]; index++)
            best = choose(object, index, name, best);
        return best;
    }
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (uint8_t)*letter;
    const uint32_t *buckets = gnu_hash_buckets(table);
    const uint32_t *chain = buckets + table[0];
    for (uint32_t index = table[0] ? buckets[hash % table[0]] : 0; index != 0; index++) {
        /* Each entry is a symbol's hash, whose lowest bit instead marks the end of the chain. */
        uint32_t entry = chain[index - table[1]];
        if ((entry ^ hash) <= 1)
            best = choose(object, index, name, best);
        if (entry & 1)
            break;
    }
    return best;
}

size_t dynamic_symbol_count(const struct link_map *object)
{
    const uint32_t *table = dynamic_table(object, DT_GNU_HASH);
    if (!table) {
        table = dynamic_table(object, DT_HASH);
        return table ? table[1] : 0;
    }
    /* The table ends with the chain that starts last. */
    const uint32_t *buckets = gnu_hash_buckets(table);
    uint32_t last = 0;
    for (uint32_t i = 0; i < table[0]; i++)
        last = buckets[i] > last ? buckets[i] : last;
    while (last && !(buckets[table[0] + last - table[1]] & 1))
        last++;
    return last ? last + 1 : table[1];
}

static struct relocation_range relocations_of(const struct link_map *object, ElfW(Sxword) table_tag,
                                              ElfW(Sxword) size_tag, size_t skipped)
{
    const ElfW(Rela) *table = dynamic_table(object, table_tag);
    return table ? (struct relocation_range){table + skipped, table + dynamic_value(object, size_tag) / sizeof *table}
                 : (struct relocation_range){0};
}

struct dynamic_imports dynamic_imports_of(const struct link_map *object)
{
    /* The relative relocations name no symbol. The linker puts them first, and counts them. */
    return (struct dynamic_imports){object->l_addr,
                                    dynamic_table(object, DT_SYMTAB),
                                    dynamic_table(object, DT_STRTAB),
                                    {relocations_of(object, DT_JMPREL, DT_PLTRELSZ, 0),
                                     relocations_of(object, DT_RELA, DT_RELASZ, dynamic_value(object, DT_RELACOUNT))},
                                    false};
}

bool dynamic_next_import(struct dynamic_imports *imports, struct dynamic_import *import)
{
    for (size_t i = 0; imports->symbols && imports->names && i < COUNT_OF(imports->tables); i++) {
        for (struct relocation_range *table = &imports->tables[i]; table->next < table->end;) {
            const ElfW(Rela) *relocation = table->next++;
            const ElfW(Sym) *symbol = &imports->symbols[ELF64_R_SYM(relocation->r_info)];
            if ((symbol->st_shndx != SHN_UNDEF && !imports->includes_defined) || !symbol->st_name)
                continue;
            *import = (struct dynamic_import){imports->names + symbol->st_name,
                                              (void *)(imports->bias + relocation->r_offset),
                                              ELF64_ST_TYPE(symbol->st_info) == STT_FUNC};
            return true;
        }
    }
    return false;
}
