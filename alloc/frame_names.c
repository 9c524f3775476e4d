/* spall_resolve_backtrace. The command names the addresses, for the whole fetched profile in one batch. */
#include <spall_alloc.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "alloc/profile.h"
#include "alloc/symbolizer.h"
#include "os/lock.h"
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
    snprintf(text, size, "%s%s0x%" PRIxPTR, name, entry->module ? "+" : "",
             entry->address - (entry->module ? entry->module->object.bias : 0));
    *entry->frames = (spall_frame_t){.function = text, .file = ""};
}

static void name_the_unnamed(void)
{
    static bool has_complained;
    struct symbolizer symbolizer = symbolizer_start();
    for (const struct named_address *entry = unnamed; entry; entry = entry->next_unnamed)
        if (entry->module)
            symbolizer_send_address(&symbolizer, entry->module, entry->address);
    bool has_answer = symbolizer_run(&symbolizer, NULL, &arena);
    if (!has_answer && !has_complained)
        message_say("cannot run the spall-alloc command, so frames are named by module and offset");
    has_complained |= !has_answer;
    for (; unnamed; unnamed = unnamed->next_unnamed) {
        size_t count = unnamed->module ? strtoul(symbolizer_next_field(&symbolizer), NULL, 10) : 0;
        spall_frame_t *frames = count ? os_arena_take(&arena, count * sizeof *frames) : NULL;
        for (size_t i = 0; i < count; i++) {
            spall_frame_t frame = {.function = symbolizer_next_field(&symbolizer), .is_inlined = i + 1 < count};
            frame.file = symbolizer_next_field(&symbolizer);
            frame.line = (uint32_t)strtoul(symbolizer_next_field(&symbolizer), NULL, 10);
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
