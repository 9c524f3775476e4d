/* Puts the library in a preloaded one's place, in a process into which `attach` has loaded it. */
#include "os/loader.h"

#include <dlfcn.h>
#include <string.h>

#include "os/cpu.h"
#include "os/linux/dynamic_section.h"
#include "os/memory.h"
#include "os/patch.h"

/* Reading all of a very large .bss would hold the thread for too long. */
enum { MAX_SEARCHED_BYTES = 4 << 20 };

/* A function that both this library and another one define. */
struct binding {
    const char *name;
    const ElfW(Sym) * symbol; /* the other's */
    uintptr_t bias;
    uintptr_t addresses[2]; /* the other's, and ours */
    bool is_allocator;
};

static struct binding *bindings;
static _Atomic size_t binding_count;

static const struct link_map *own_map(void)
{
    const struct link_map *map = _r_debug.r_map;
    while (map && map->l_ld != _DYNAMIC)
        map = map->l_next;
    return map;
}

/* NULL unless `attach` loaded it. The first call is at start-up, while no library can be unloaded. */
static const struct link_map *attached_map(void)
{
    static const struct link_map *_Atomic attached;
    static _Atomic bool is_known;
    if (!is_known) {
        const struct link_map *own = own_map();
        attached = own && strstr(own->l_name, OS_ATTACH_PATH_MARK) ? own : NULL;
        is_known = true;
    }
    return attached;
}

bool os_was_attached(void)
{
    return attached_map() != NULL;
}

static uintptr_t definition_in(const struct link_map *map, const char *name)
{
    const ElfW(Sym) *symbol = dynamic_find_symbol(map, name);
    return symbol ? map->l_addr + symbol->st_value : 0;
}

uintptr_t os_attached_own_definition(const char *name)
{
    return os_was_attached() && !definition_in(_r_debug.r_map, name) ? definition_in(attached_map(), name) : 0;
}

void *os_attached_next_symbol(const char *name)
{
    for (size_t i = 0; i < binding_count; i++)
        if (strcmp(bindings[i].name, name) == 0)
            return (void *)bindings[i].addresses[0];
    uintptr_t address = (uintptr_t)dlsym(RTLD_DEFAULT, name);
    struct os_object object;
    if (!address) {
        /* The first call hands out the message, and the second frees it. */
        dlerror();
        dlerror();
    } else if (os_find_object(address, &object) && os_object_is_executable(&object)) {
        /* The executable would come before us. If it is not PIE, this may also be a mere stub. */
        address = 0;
        for (const struct link_map *map = _r_debug.r_map->l_next; map && !address; map = map->l_next)
            address = definition_in(map, name);
    }
    return os_is_own_address(address) ? NULL : (void *)address;
}

static bool is_allocator_function(const char *name)
{
    return strstr(name, "alloc") || strstr(name, "memalign") || strcmp(name, "free") == 0 || name[1] == 'Z';
}

static bool find_binding(const char *name, struct binding *binding)
{
    uintptr_t ours = strncmp(name, "spall_", strlen("spall_")) != 0 ? os_attached_own_definition(name) : 0;
    uintptr_t other = ours ? (uintptr_t)os_attached_next_symbol(name) : 0;
    struct os_object object;
    const ElfW(Sym) *symbol = other && os_find_object(other, &object) ? dynamic_find_symbol(object.handle, name) : NULL;
    if (!symbol || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
        return false;
    *binding = (struct binding){name, symbol, object.bias, {other, ours}, is_allocator_function(name)};
    return true;
}

static bool find_bindings(void)
{
    struct dynamic_imports own = dynamic_imports_of(attached_map());
    size_t count = dynamic_symbol_count(attached_map());
    bindings = os_map(count * sizeof *bindings);
    for (size_t i = 0; bindings && i < count; i++)
        if (ELF64_ST_TYPE(own.symbols[i].st_info) == STT_FUNC &&
            find_binding(own.names + own.symbols[i].st_name, &bindings[binding_count]))
            binding_count++;
    return bindings != NULL;
}

struct rebinding {
    bool is_to_us, has_failed;
    uintptr_t lowest, highest; /* of the addresses to be replaced */
};

/* `name` is the symbol that the loader put there, or NULL for a pointer that the program stored itself. */
static void rebind_word(struct rebinding *job, uintptr_t address, const char *name)
{
    _Atomic uintptr_t *word = (_Atomic uintptr_t *)address;
    uintptr_t value = LOAD_RELAXED(*word);
    for (size_t i = 0; value >= job->lowest && value <= job->highest && i < binding_count; i++) {
        const struct binding *binding = &bindings[i];
        if (value != binding->addresses[!job->is_to_us] ||
            !(name ? strcmp(name, binding->name) == 0 : binding->is_allocator))
            continue;
        if (os_is_writable(address))
            atomic_compare_exchange_strong(word, &value, binding->addresses[job->is_to_us]);
        else
            job->has_failed |= !os_patch_word(address, binding->addresses[job->is_to_us]);
        return;
    }
}

/* Programs keep pointers to malloc and free in their variables, and so does the loader. */
static void rebind_variables(struct rebinding *job, uintptr_t start, size_t size)
{
    uintptr_t end = start + (size < MAX_SEARCHED_BYTES ? size : MAX_SEARCHED_BYTES);
    for (uintptr_t at = (start + sizeof at - 1) & -sizeof at; at + sizeof at <= end;) {
        uintptr_t page_end = (at | (CPU_PAGE_SIZE - 1)) + 1;
        for (bool is_readable = os_is_readable(at); is_readable && at < page_end && at + sizeof at <= end;
             at += sizeof at)
            rebind_word(job, at, NULL);
        at = page_end;
    }
}

static int rebind_object(struct dl_phdr_info *info, size_t size, void *job)
{
    (void)size;
    /* An object that is not found is still being loaded, and will be bound by the symbols that were changed. */
    struct os_object object;
    if (!os_find_object((uintptr_t)info->dlpi_phdr, &object))
        return 0;
    struct dynamic_imports imports = dynamic_imports_of(object.handle);
    imports.includes_defined = true;
    for (struct dynamic_import import; dynamic_next_import(&imports, &import);)
        if ((uintptr_t)import.slot % sizeof import.slot == 0)
            rebind_word(job, (uintptr_t)import.slot, import.name);
    for (size_t i = 0; object.handle != attached_map() && i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_LOAD && (info->dlpi_phdr[i].p_flags & PF_W))
            rebind_variables(job, info->dlpi_addr + info->dlpi_phdr[i].p_vaddr, info->dlpi_phdr[i].p_memsz);
    return 0;
}

bool os_attached_rebind(bool is_to_us)
{
    if (!bindings && !find_bindings())
        return false;
    struct rebinding job = {.is_to_us = is_to_us, .lowest = UINTPTR_MAX};
    /* The symbols decide how lazy references and later libraries are bound, and what dlsym answers. */
    for (size_t i = 0; i < binding_count; i++) {
        const struct binding *binding = &bindings[i];
        uintptr_t old = binding->addresses[!is_to_us];
        job.lowest = old < job.lowest ? old : job.lowest;
        job.highest = old > job.highest ? old : job.highest;
        job.has_failed |=
            !os_patch_word((uintptr_t)&binding->symbol->st_value, binding->addresses[is_to_us] - binding->bias);
    }
    /* This takes the loader's lock, and so waits for any dlopen that may have read the old symbols. */
    (void)!dlsym(RTLD_DEFAULT, "malloc");
    os_next_iterate_objects((void *)rebind_object, &job);
    return !job.has_failed;
}
