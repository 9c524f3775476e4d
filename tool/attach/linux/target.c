#include "tool/attach/target.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/cpu.h"
#include "tool/attach/linux/remote_objects.h"
#include "tool/process/memory.h"
#include "tool/process/permission.h"
#include "tool/process/proc_files.h"

#define NEEDS_GLIBC "it does not run on glibc 2.35 or later"

enum reading { READING_DONE, READING_FAILED, READING_TOO_EARLY };

/* The executable mappings of the object's file that come just before its dynamic section. */
static struct code_range code_of(const struct remote_object *object, const GArray *mappings)
{
    struct code_range code = {0};
    const struct process_mapping *last = process_mapping_at(mappings, object->dynamic);
    for (const struct process_mapping *at = last; last && at->end > object->bias; at--) {
        if (at->is_executable && at->inode == last->inode)
            code = (struct code_range){at->start, code.end ? code.end : at->end};
        if (at == (const void *)mappings->data)
            break;
    }
    return code;
}

static void read_libc(struct target *target, const struct remote_object *libc, const GArray *mappings)
{
    ElfW(Sym) syscall_symbol, errno_symbol, dlerror_symbol;
    if (!remote_object_symbol(libc, "syscall", &syscall_symbol) ||
        !remote_object_symbol(libc, "errno", &errno_symbol) ||
        !remote_object_symbol(libc, "__libc_dlerror_result", &dlerror_symbol))
        return;
    target->libc = code_of(libc, mappings);
    uint64_t start = libc->bias + syscall_symbol.st_value;
    target->syscall_function = (struct code_range){start, start + syscall_symbol.st_size};
    target->dlerror_offset = dlerror_symbol.st_value - errno_symbol.st_value;
    target->dlopen = remote_object_address(libc, "dlopen");
    target->dlsym = remote_object_address(libc, "dlsym");
    target->dlerror = remote_object_address(libc, "dlerror");
    target->errno_location = remote_object_address(libc, "__errno_location");
}

static void read_objects(struct target *target, const GArray *objects, const struct remote_object *loader)
{
    g_autoptr(GArray) mappings = process_mappings(target->pid);
    target->loader = code_of(loader, mappings);
    for (guint i = 0; i < objects->len; i++) {
        const struct remote_object *object = &g_array_index(objects, struct remote_object, i);
        bool has_malloc = remote_object_address(object, "malloc") || remote_object_address(object, "spall_next_malloc");
        if (i == 0) {
            target->has_own_malloc = has_malloc;
        } else if (remote_object_address(object, "gnu_get_libc_version")) {
            read_libc(target, object, mappings);
        } else if (has_malloc || object->dynamic == loader->dynamic) {
            struct code_range code = code_of(object, mappings);
            g_array_append_val(target->locking_code, code);
            if (!target->library_name && remote_object_address(object, "spall_start_alloc_profile"))
                target->library_name = process_memory_text(target->memory, object->name);
        }
    }
}

static enum reading fail(enum reading kind, struct error *error, const char *reason)
{
    error_set(error, "%s", reason);
    return kind;
}

static enum reading read_target(struct target *target, struct error *error)
{
    target->memory = process_memory_open(target->pid);
    if (target->memory < 0) {
        process_explain_refusal(target->pid, errno, error);
        return READING_FAILED;
    }
    uint64_t base = proc_auxiliary_value(target->pid, AT_BASE);
    uint64_t segments = proc_auxiliary_value(target->pid, AT_PHDR);
    if (!segments)
        return fail(READING_TOO_EARLY, error, "it is still starting");
    /* A program may be started through the loader, which is then the executable. */
    struct remote_object loader;
    if (!remote_object_at(target->memory, base ? base : segments & -(uint64_t)CPU_PAGE_SIZE, &loader) ||
        !remote_object_address(&loader, "_dl_find_dso_for_object"))
        return fail(READING_FAILED, error,
                    base ? NEEDS_GLIBC : "it is statically linked, so the library cannot be loaded into it");
    struct r_debug debug = {0};
    process_memory_read(target->memory, remote_object_address(&loader, "_r_debug"), &debug, sizeof debug);
    g_autoptr(GArray) objects = g_array_new(FALSE, FALSE, sizeof(struct remote_object));
    if (remote_objects_list(target->memory, (uintptr_t)debug.r_map, objects))
        read_objects(target, objects, &loader);
    else
        return fail(READING_TOO_EARLY, error, "it never stopped loading libraries");
    if (target->libc.end && target->locking_code->len > 0)
        return READING_DONE;
    bool is_loading = !debug.r_map || debug.r_state != RT_CONSISTENT || objects->len < 3;
    return is_loading ? fail(READING_TOO_EARLY, error, "it is still starting")
                      : fail(READING_FAILED, error, NEEDS_GLIBC);
}

bool target_open(struct target *target, pid_t pid, uint64_t deadline_ns, struct error *error)
{
    for (;;) {
        *target = (struct target){.pid = pid, .locking_code = g_array_new(FALSE, FALSE, sizeof(struct code_range))};
        enum reading result = read_target(target, error);
        bool has_changed = result == READING_FAILED && target->memory >= 0 && !target_is_current(target);
        if ((result != READING_TOO_EARLY && !has_changed) || os_monotonic_ns() >= deadline_ns)
            return result == READING_DONE;
        target_close(target);
        g_usleep(1000);
    }
}

void target_close(struct target *target)
{
    if (target->memory >= 0)
        close(target->memory);
    g_array_unref(target->locking_code);
    g_free(target->library_name);
}

bool target_is_current(const struct target *target)
{
    /* While the memory exists, a read of the unmapped first page fails. Afterwards it gives nothing. */
    char byte;
    return pread(target->memory, &byte, 1, 0) != 0;
}

uint64_t target_find_code(const struct target *target, struct code_range code, const void *bytes, size_t size)
{
    /* In pieces, since reading brings the pages into the process's memory. */
    char piece[16 << 10];
    for (uint64_t at = code.start; at < code.end; at += sizeof piece - size) {
        size_t length = process_memory_read(target->memory, at, piece, MIN(sizeof piece, code.end - at));
        const char *found = memmem(piece, length, bytes, size);
        if (found)
            return at + (uint64_t)(found - piece);
    }
    return 0;
}
