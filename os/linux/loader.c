#include "os/loader.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/single_threaded.h>
#include <unistd.h>

#include "os/cpu.h"
#include "os/file.h"
#include "os/linux/dynamic_section.h"

/* The kernel maps the executable and the loader. Where it left gaps between their segments, as it does when they
 * were linked for larger pages, only the segment that was asked about is reported. */
static void span_all_segments(struct os_object *object, const ElfW(Phdr) * segments, size_t count)
{
    uintptr_t start = UINTPTR_MAX;
    uintptr_t end = 0;
    for (size_t i = 0; i < count; i++) {
        if (segments[i].p_type != PT_LOAD)
            continue;
        uintptr_t address = object->bias + segments[i].p_vaddr;
        start = address < start ? address & ~(uintptr_t)(CPU_PAGE_SIZE - 1) : start;
        end = address + segments[i].p_memsz > end ? address + segments[i].p_memsz : end;
    }
    if (start <= object->start && object->start < end) {
        object->start = start;
        object->end = end;
    }
}

OS_NO_TSAN static void *keep_no_message(void *symbol)
{
    if (!symbol) {
        /* The first call hands out the message, and the second frees it. */
        dlerror();
        dlerror();
    }
    return symbol;
}

typedef int loader_function(void *, void *);

/* For functions that have one version. A sanitizer may call them before its own strcmp and the like can be used. */
OS_NO_TSAN static loader_function *next_in_loader(loader_function *_Atomic *next, const char *name)
{
    if (UNLIKELY(!LOAD_RELAXED(*next))) {
        /* If libc was linked ahead of us there is no next definition, and the default one is libc's. */
        void *function = keep_no_message(dlsym(RTLD_NEXT, name));
        STORE_RELAXED(*next, (loader_function *)(function ? function : dlsym(RTLD_DEFAULT, name)));
    }
    return LOAD_RELAXED(*next);
}

int os_next_find_object(void *address, void *result)
{
    static loader_function *_Atomic next;
    return next_in_loader(&next, "_dl_find_object")(address, result);
}

static loader_function *_Atomic next_iterate_objects;

/* Ahead of time: dlsym takes a lock that dl_iterate_phdr does not, and is not safe in a signal handler. */
__attribute__((constructor)) static void find_iterate_objects(void)
{
    next_in_loader(&next_iterate_objects, "dl_iterate_phdr");
}

/* This must be a tail call, because libc lists the namespace of its caller. */
OS_NO_TSAN int os_next_iterate_objects(void *visit, void *context)
{
    return next_in_loader(&next_iterate_objects, "dl_iterate_phdr")(visit, context);
}

bool os_find_object(uintptr_t address, struct os_object *object)
{
    struct dl_find_object found;
    if (os_next_find_object((void *)address, &found) != 0)
        return false;
    *object = (struct os_object){(uintptr_t)found.dlfo_map_start, (uintptr_t)found.dlfo_map_end,
                                 found.dlfo_link_map->l_addr, found.dlfo_eh_frame, found.dlfo_link_map};
    if (found.dlfo_link_map == _r_debug.r_map) {
        span_all_segments(object, (const ElfW(Phdr) *)getauxval(AT_PHDR), getauxval(AT_PHNUM));
    } else if (object->bias && object->bias == _r_debug.r_ldbase) {
        const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)object->bias;
        span_all_segments(object, (const ElfW(Phdr) *)(object->bias + header->e_phoff), header->e_phnum);
    }
    return true;
}

bool os_is_loader_address(uintptr_t address)
{
    static _Atomic uintptr_t start, end;
    struct os_object loader;
    if (UNLIKELY(!LOAD_ACQUIRE(end)) && os_find_object(_r_debug.r_brk, &loader)) {
        STORE_RELAXED(start, loader.start);
        STORE_RELEASE(end, loader.end);
    }
    return address < LOAD_ACQUIRE(end) && address >= LOAD_RELAXED(start);
}

bool os_is_libc_address(uintptr_t address)
{
    struct os_object libc;
    return os_find_object((uintptr_t)gnu_get_libc_version(), &libc) && address >= libc.start && address < libc.end;
}

bool os_libc_has_started(void)
{
    return environ != NULL;
}

static size_t find_build_id(const uint8_t *notes, size_t size, size_t alignment, uint8_t *id, size_t capacity)
{
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
        const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)(notes + at);
        size_t content = (at + sizeof *note + note->n_namesz + alignment - 1) & -alignment;
        if (content + note->n_descsz > size)
            break;
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 && memcmp(note + 1, "GNU", 4) == 0) {
            size_t length = note->n_descsz < capacity ? note->n_descsz : capacity;
            memcpy(id, notes + content, length);
            return length;
        }
        at = (content + note->n_descsz + alignment - 1) & -alignment;
    }
    return 0;
}

size_t os_object_build_id(const struct os_object *object, uint8_t *id, size_t capacity)
{
    const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)object->start;
    size_t count = header->e_phnum;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_phoff + count * sizeof(ElfW(Phdr)) > CPU_PAGE_SIZE)
        return 0;
    const ElfW(Phdr) *segments = (const ElfW(Phdr) *)(object->start + header->e_phoff);
    size_t length = 0;
    for (size_t i = 0; i < count && length == 0; i++) {
        uintptr_t start = object->bias + segments[i].p_vaddr;
        if (segments[i].p_type == PT_NOTE && start >= object->start && start + segments[i].p_memsz <= object->end)
            length = find_build_id((const uint8_t *)start, segments[i].p_memsz, segments[i].p_align == 8 ? 8 : 4, id,
                                   capacity);
    }
    return length;
}

/* Reads the list of mappings a line at a time, with `path` as the buffer. */
static bool find_mapped_path(uintptr_t address, char *path, size_t capacity)
{
    int fd = open("/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool found = false;
    for (size_t filled = 0; !found;) {
        char *newline = memchr(path, '\n', filled);
        if (!newline) {
            ssize_t got = read(fd, path + filled, capacity - filled);
            if (got <= 0)
                break;
            filled += (size_t)got;
            continue;
        }
        *newline = '\0';
        char *dash = NULL;
        const char *file = strchr(path, '/');
        found = file && strtoul(path, &dash, 16) <= address && address < strtoul(dash + 1, NULL, 16);
        const char *kept = found ? file : newline + 1;
        filled -= (size_t)(kept - path);
        memmove(path, kept, filled);
    }
    close(fd);
    return found;
}

/* A relative name depends on the folder, and one such as /proc/self/fd/3 on the process. */
static bool is_lasting_name(const char *name)
{
    return name[0] == '/' && strncmp(name, "/proc/", strlen("/proc/")) != 0 &&
           strncmp(name, "/dev/fd/", strlen("/dev/fd/")) != 0;
}

bool os_object_path(const struct os_object *object, bool is_thorough, char *path, size_t capacity)
{
    static const char deleted[] = " (deleted)";
    const char *name = ((const struct link_map *)object->handle)->l_name;
    bool is_mapped = (is_thorough || !is_lasting_name(name)) && find_mapped_path(object->start, path, capacity);
    char *suffix = is_mapped && strlen(path) > strlen(deleted) ? path + strlen(path) - strlen(deleted) : NULL;
    bool is_deleted = suffix && strcmp(suffix, deleted) == 0;
    if (is_deleted)
        *suffix = '\0';
    if (!is_mapped || is_lasting_name(name))
        snprintf(path, capacity, "%s", name[0] ? name : program_invocation_name);
    return !is_deleted;
}

bool os_object_is_program(const struct os_object *object)
{
    return object->handle == _r_debug.r_map;
}

void *os_default_version(const char *name, void *symbol)
{
    struct dl_find_object found;
    if (!symbol || os_next_find_object(symbol, &found) != 0)
        return symbol;
    const ElfW(Sym) *best = dynamic_find_symbol(found.dlfo_link_map, name);
    return best && ELF64_ST_TYPE(best->st_info) == STT_FUNC ? (void *)(found.dlfo_link_map->l_addr + best->st_value)
                                                            : symbol;
}

/* A dlsym that fails is slow, and allocates its message from the program's heap. The loader's list can be searched
 * instead only while no other thread could change it. */
static bool may_follow_us(const char *name)
{
    if (!__libc_single_threaded)
        return true;
    bool is_after_us = false;
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
        if (is_after_us && dynamic_find_symbol(map, name))
            return true;
        is_after_us |= map->l_ld == _DYNAMIC;
    }
    return !is_after_us;
}

/* A library that was loaded by dlopen has its own dependencies after it, though they are earlier in the list. */
void *os_next_symbol(const char *name)
{
    if (os_was_attached())
        return os_attached_next_symbol(name);
    if (!may_follow_us(name) && !os_is_libc_address(os_first_definition(name)))
        return NULL;
    return os_default_version(name, keep_no_message(dlsym(RTLD_NEXT, name)));
}

void *os_next_symbol_version(const char *name, const char *version)
{
    /* dlvsym would pass over another preloaded library's definition, which has no version and stands for all. */
    void *symbol = os_next_symbol(name);
    return os_is_libc_address((uintptr_t)symbol) ? keep_no_message(dlvsym(RTLD_NEXT, name, version)) : symbol;
}
