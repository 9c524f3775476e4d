#include "tool/attach/linux/remote_objects.h"

#include <string.h>

#include "tool/process/memory.h"

enum { MAX_OBJECTS = 1 << 16, MAX_DYNAMIC_ENTRIES = 1024, MAX_CHAIN_LENGTH = 1024 };

#define READ(memory, address, value) (process_memory_read(memory, address, &(value), sizeof(value)) == sizeof(value))

static void read_dynamic_section(struct remote_object *object)
{
    ElfW(Dyn) entries[MAX_DYNAMIC_ENTRIES];
    size_t count = process_memory_read(object->memory, object->dynamic, entries, sizeof entries) / sizeof *entries;
    for (const ElfW(Dyn) *entry = entries; entry < entries + count && entry->d_tag != DT_NULL; entry++) {
        /* The loader adds the bias in place, except where the section is read-only. */
        uint64_t address = entry->d_un.d_ptr + (entry->d_un.d_ptr < object->bias ? object->bias : 0);
        if (entry->d_tag == DT_SYMTAB)
            object->symbols = address;
        else if (entry->d_tag == DT_STRTAB)
            object->strings = address;
        else if (entry->d_tag == DT_GNU_HASH)
            object->gnu_hash = address;
        else if (entry->d_tag == DT_HASH)
            object->hash = address;
    }
}

bool remote_object_at(int memory, uint64_t address, struct remote_object *object)
{
    ElfW(Ehdr) header;
    if (!READ(memory, address, header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_type != ET_DYN)
        return false;
    ElfW(Phdr) segment;
    for (size_t i = 0; i < header.e_phnum && READ(memory, address + header.e_phoff + i * sizeof segment, segment);
         i++) {
        if (segment.p_type == PT_DYNAMIC) {
            *object = (struct remote_object){.memory = memory, .bias = address, .dynamic = address + segment.p_vaddr};
            read_dynamic_section(object);
            return true;
        }
    }
    return false;
}

bool remote_objects_list(int memory, uint64_t first_map, GArray *objects)
{
    struct link_map map;
    for (uint64_t at = first_map, previous = 0; at; previous = at, at = (uintptr_t)map.l_next) {
        if (objects->len == MAX_OBJECTS || !READ(memory, at, map) || (uintptr_t)map.l_prev != previous)
            return false;
        struct remote_object object = {
            .memory = memory, .bias = map.l_addr, .dynamic = (uintptr_t)map.l_ld, .name = (uintptr_t)map.l_name};
        read_dynamic_section(&object);
        g_array_append_val(objects, object);
    }
    return true;
}

static bool is_definition(const struct remote_object *object, uint32_t index, const char *name, ElfW(Sym) * symbol)
{
    if (!READ(object->memory, object->symbols + index * sizeof *symbol, *symbol) || symbol->st_shndx == SHN_UNDEF)
        return false;
    g_autofree char *found = process_memory_text(object->memory, object->strings + symbol->st_name);
    return strcmp(found, name) == 0;
}

/* 0 if it cannot be read. */
static uint32_t table_entry(const struct remote_object *object, uint64_t table, uint64_t index)
{
    uint32_t entry;
    return READ(object->memory, table + index * sizeof entry, entry) ? entry : 0;
}

static bool find_by_gnu_hash(const struct remote_object *object, const char *name, ElfW(Sym) * symbol)
{
    struct {
        uint32_t bucket_count, first_symbol, filter_size, filter_shift;
    } table;
    if (!READ(object->memory, object->gnu_hash, table) || table.bucket_count == 0)
        return false;
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (uint8_t)*letter;
    uint64_t buckets = object->gnu_hash + sizeof table + table.filter_size * sizeof(ElfW(Addr));
    uint32_t first = table_entry(object, buckets, hash % table.bucket_count);
    for (uint32_t index = first; first && index - first < MAX_CHAIN_LENGTH; index++) {
        uint32_t entry = table_entry(object, buckets, (uint64_t)table.bucket_count + index - table.first_symbol);
        if ((entry ^ hash) <= 1 && is_definition(object, index, name, symbol))
            return true;
        if (entry & 1)
            break;
    }
    return false;
}

static bool find_by_old_hash(const struct remote_object *object, const char *name, ElfW(Sym) * symbol)
{
    uint32_t hash = 0;
    for (const char *letter = name; *letter; letter++) {
        hash = (hash << 4) + (uint8_t)*letter;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    uint64_t bucket_count = table_entry(object, object->hash, 0);
    uint32_t index = bucket_count ? table_entry(object, object->hash, 2 + hash % bucket_count) : 0;
    for (int length = 0; index && length < MAX_CHAIN_LENGTH; length++) {
        if (is_definition(object, index, name, symbol))
            return true;
        index = table_entry(object, object->hash, 2 + bucket_count + index);
    }
    return false;
}

bool remote_object_symbol(const struct remote_object *object, const char *name, ElfW(Sym) * symbol)
{
    return object->gnu_hash ? find_by_gnu_hash(object, name, symbol) : find_by_old_hash(object, name, symbol);
}

uint64_t remote_object_address(const struct remote_object *object, const char *name)
{
    ElfW(Sym) symbol;
    return remote_object_symbol(object, name, &symbol) ? object->bias + symbol.st_value : 0;
}
