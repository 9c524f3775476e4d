/* spall_resolve_backtrace. Reading symbols takes libdw, which must not enter the program, so the addresses go to
 * `spall-alloc symbolize` in one batch. tool/cli/symbolize.c describes the protocol. */
#include <spall_alloc.h>

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "alloc/profile.h"
#include "backtrace/modules.h"
#include "os/file.h"
#include "os/lock.h"
#include "os/memory.h"
#include "runtime/output/command.h"
#include "runtime/output/message.h"

enum { BUCKET_BITS = 14 };

struct named_address {
    uintptr_t address;
    const struct module *module; /* or NULL */
    spall_frame_t *frames;       /* NULL until it is named */
    size_t frame_count;
    struct named_address *next_in_bucket, *next_unnamed;
};

static struct os_lock lock;
static struct os_arena arena;
static void *_Atomic table;
static struct named_address *unnamed;

static bool is_current(const struct named_address *entry, uint64_t time_ns)
{
    const struct module *module = entry->module;
    if (!module)
        return !modules_find_at(entry->address - 1, time_ns);
    return module->noticed_ns <= time_ns && (!module->dropped_ns || time_ns < module->dropped_ns);
}

static struct named_address *intern(const spall_alloc_t *alloc, size_t level)
{
    uintptr_t address = (uintptr_t)alloc->backtrace.data[level];
    struct named_address **buckets = os_map_once(&table, sizeof(void *) << BUCKET_BITS);
    if (!buckets)
        return NULL;
    struct named_address **bucket = &buckets[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
    struct named_address *entry = *bucket;
    while (entry && !(entry->address == address && is_current(entry, alloc->timestamp)))
        entry = entry->next_in_bucket;
    if (entry || !(entry = os_arena_take(&arena, sizeof *entry)))
        return entry;
    *entry = (struct named_address){.address = address,
                                    .module = modules_find_at(address - 1, alloc->timestamp),
                                    .next_in_bucket = *bucket,
                                    .next_unnamed = unnamed};
    return *bucket = unnamed = entry;
}

static void intern_all(const spall_alloc_t *allocs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (size_t level = 0; level < allocs[i].backtrace.size; level++)
            intern(&allocs[i], level);
}

static bool write_request(int fd, const struct named_address *entry)
{
    const struct module *module = entry->module;
    char numbers[2 * MODULE_BUILD_ID_CAPACITY + 80];
    size_t length = (size_t)snprintf(numbers, sizeof numbers, "%lx %lx %lx :", entry->address - module->object.bias,
                                     module->file_size, module->file_modified_ns);
    for (size_t i = 0; i < module->build_id_size; i++)
        length += (size_t)snprintf(numbers + length, sizeof numbers - length, "%02x", module->build_id[i]);
    return os_write(fd, numbers, length + 1) && os_write(fd, module->path, strlen(module->path) + 1);
}

/* The command's whole answer, with a terminator after it, or NULL. */
static char *query_command(const char **end)
{
    int request = os_scratch_file();
    int answer = os_scratch_file();
    bool is_asked = request >= 0 && answer >= 0;
    for (const struct named_address *entry = unnamed; entry && is_asked; entry = entry->next_unnamed)
        is_asked = !entry->module || write_request(request, entry);
    char *text = NULL;
    if (is_asked && lseek(request, 0, SEEK_SET) == 0 &&
        command_run((char *[]){NULL, "symbolize", NULL}, (const int[]){request, answer, -1})) {
        size_t size = (size_t)lseek(answer, 0, SEEK_END);
        text = os_arena_take(&arena, size + 1);
        *end = text ? text + os_read_at(answer, text, size, 0) : NULL;
    }
    if (request >= 0)
        close(request);
    if (answer >= 0)
        close(answer);
    return text;
}

static const char *next_field(const char **cursor, const char *end)
{
    const char *field = *cursor;
    if (field >= end)
        return "";
    *cursor += strlen(field) + 1;
    return field;
}

static void name_by_offset(struct named_address *entry)
{
    const char *path = entry->module ? entry->module->path : "";
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    size_t size = strlen(name) + 24;
    entry->frames = os_arena_take(&arena, sizeof *entry->frames + size);
    entry->frame_count = entry->frames != NULL;
    if (!entry->frames)
        return;
    char *text = (char *)(entry->frames + 1);
    snprintf(text, size, "%s%s0x%lx", name, entry->module ? "+" : "",
             entry->address - (entry->module ? entry->module->object.bias : 0));
    *entry->frames = (spall_frame_t){.function = text, .file = ""};
}

static void name_the_unnamed(void)
{
    static bool has_complained;
    const char *end = NULL;
    const char *cursor = query_command(&end);
    if (!cursor && !has_complained)
        message_say("cannot run the spall-alloc command, so frames are named by module and offset");
    has_complained |= !cursor;
    for (; unnamed; unnamed = unnamed->next_unnamed) {
        size_t count = cursor && unnamed->module ? strtoul(next_field(&cursor, end), NULL, 10) : 0;
        spall_frame_t *frames = count ? os_arena_take(&arena, count * sizeof *frames) : NULL;
        for (size_t i = 0; i < count; i++) {
            spall_frame_t frame = {.function = next_field(&cursor, end), .is_inlined = i + 1 < count};
            frame.file = next_field(&cursor, end);
            frame.line = (uint32_t)strtoul(next_field(&cursor, end), NULL, 10);
            if (frames)
                frames[i] = frame;
        }
        unnamed->frames = frames;
        unnamed->frame_count = count;
        if (!frames)
            name_by_offset(unnamed);
    }
}

size_t spall_resolve_backtrace(const spall_alloc_t *alloc, spall_frame_t *frames, size_t capacity)
{
    size_t count = 0;
    if (!alloc)
        return 0;
    os_lock_critical(&lock, LOCK_FRAME_NAMES);
    intern_all(alloc, 1);
    if (unnamed) {
        profile_with_fetched(intern_all);
        name_the_unnamed();
    }
    for (size_t level = 0; level < alloc->backtrace.size; level++) {
        const struct named_address *entry = intern(alloc, level);
        for (size_t i = 0; entry && i < entry->frame_count; i++, count++)
            if (count < capacity)
                frames[count] = entry->frames[i];
    }
    os_unlock_critical(&lock);
    return count;
}
