#include "tool/leaks/linux/resident_pages.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#include "format/file_names.h"
#include "os/file.h"
#include "os/own_memory.h"
#include "tool/capture/formatting.h"
#include "tool/process/memory.h"
#include "tool/symbols/ranges.h"

/* The buffer stays in the processor's cache between the read and the filtering. */
enum { BUFFER_SIZE = 256 << 10, PAGEMAP_BATCH = 1 << 14, MAX_OWN_MEMORY_PARTS = 1 << 10 };

#define PAGE_IS_PRESENT (UINT64_C(1) << 63)
#define PAGE_IS_SWAPPED (UINT64_C(1) << 62)
#define PAGE_IS_OF_FILE (UINT64_C(1) << 61)

struct reader {
    struct process_copy *copy;
    int memory, pagemap;
    GArray *own_ranges;
    uint64_t most_words;
    uint64_t *buffer;
};

static GArray *read_own_ranges(int memory, uint64_t address)
{
    GArray *ranges = ranges_new();
    uint64_t part[1 + OWN_MEMORY_LATER_ENTRIES];
    for (int number = 0; address && number < MAX_OWN_MEMORY_PARTS; number++, address = part[0]) {
        size_t count = 1 + (number ? OWN_MEMORY_LATER_ENTRIES : OWN_MEMORY_FIRST_ENTRIES);
        if (process_memory_read(memory, address, part, count * WORD_SIZE) != count * WORD_SIZE)
            break;
        for (size_t i = 1; i < count; i++)
            if (part[i])
                ranges_add(ranges, own_memory_start(part[i]), own_memory_end(part[i]), 0);
    }
    ranges_sort(ranges);
    return ranges;
}

static uint64_t field_value(const char *text, const char *field)
{
    const char *found = strstr(text, field);
    return found ? g_ascii_strtoull(found + strlen(field), NULL, 10) : 0;
}

/* The copy must not push the system into killing the process that it is of. */
static uint64_t most_words_to_keep(void)
{
    char text[4096];
    uint64_t available = os_read_text("/proc/meminfo", text, sizeof text) ? field_value(text, "MemAvailable:") : 0;
    return available ? (available << 10) / 2 / WORD_SIZE : UINT64_MAX;
}

/* `details` is the mapping's part of smaps. A private page that was written to counts even if it is now protected. */
static bool may_hold_pointers(const struct process_mapping *mapping, const char *details)
{
    const char *flags = strstr(details, "VmFlags:");
    if (flags && (strstr(flags, " io") || strstr(flags, " pf")))
        return false;
    bool has_other_pages = field_value(details, "\nSwap:") || field_value(details, "\nPrivate_Hugetlb:") ||
                           field_value(details, "\nShared_Hugetlb:");
    if (!mapping->is_shared)
        return has_other_pages || field_value(details, "\nAnonymous:");
    bool is_of_capture =
        has_suffix(mapping->path, IMAGE_SUFFIX) || has_suffix(mapping->path, CAPTURE_SUFFIX "/" MANIFEST_FILE);
    return mapping->is_writable && !is_of_capture && (has_other_pages || field_value(details, "\nRss:"));
}

/* process_vm_readv is faster, but cannot read protected pages. A page that cannot be read at all is skipped. */
static bool copy_run(struct reader *reader, uint64_t start, uint64_t end)
{
    struct memory_copy *memory = reader->copy->memory;
    while (start < end) {
        size_t size = MIN(end - start, BUFFER_SIZE);
        ssize_t count = process_vm_readv(reader->copy->pid, &(struct iovec){reader->buffer, size}, 1,
                                         &(struct iovec){(void *)(uintptr_t)start, size}, 1, 0);
        size = count > 0 ? (size_t)count : process_memory_read(reader->memory, start, reader->buffer, size);
        size_t pages = size / COPY_PAGE_SIZE;
        if (!memory_copy_add(memory, start, reader->buffer, pages) || memory->word_count > reader->most_words)
            return false;
        start += MAX(pages, 1) * COPY_PAGE_SIZE;
    }
    return true;
}

static bool is_wanted(const struct reader *reader, const struct process_mapping *mapping, uint64_t address,
                      uint64_t entry)
{
    return (entry & (PAGE_IS_PRESENT | PAGE_IS_SWAPPED)) && (mapping->is_shared || !(entry & PAGE_IS_OF_FILE)) &&
           !ranges_find(reader->own_ranges, address);
}

static bool copy_mapping(struct reader *reader, const struct process_mapping *mapping)
{
    const uint64_t page_size = (uint64_t)getpagesize();
    g_autofree uint64_t *entries = g_new(uint64_t, PAGEMAP_BATCH);
    for (uint64_t start = mapping->start; start < mapping->end; start += PAGEMAP_BATCH * page_size) {
        size_t count = MIN((mapping->end - start) / page_size, PAGEMAP_BATCH);
        size_t known =
            os_read_at(reader->pagemap, entries, count * WORD_SIZE, start / page_size * WORD_SIZE) / WORD_SIZE;
        for (size_t i = known; i < count; i++)
            entries[i] = PAGE_IS_PRESENT;
        for (size_t first = 0, end; first < count; first = end + 1) {
            for (end = first; end < count && is_wanted(reader, mapping, start + end * page_size, entries[end]);)
                end++;
            if (!copy_run(reader, start + first * page_size, start + end * page_size))
                return false;
        }
    }
    return true;
}

/* Cuts off the lines of the first mapping in a text from smaps, and returns the rest. Only a field starts with a
 * capital letter. */
static char *split_details(char *text)
{
    char *end = strchr(text, '\n');
    while (end && g_ascii_isupper(end[1]))
        end = strchr(end + 1, '\n');
    if (!end)
        return text + strlen(text);
    *end = '\0';
    return end + 1;
}

static bool copy_mappings(struct reader *reader, struct error *error)
{
    g_autofree char *text = proc_read(reader->copy->pid, "smaps", NULL);
    if (!text || !text[0])
        return error_set(error, "its /proc/%d/smaps cannot be read", (int)reader->copy->pid);
    for (char *details = text, *rest; *details; details = rest) {
        rest = split_details(details);
        const struct process_mapping *mapping =
            process_mapping_at(reader->copy->mappings, g_ascii_strtoull(details, NULL, 16));
        if (mapping && may_hold_pointers(mapping, details) && !copy_mapping(reader, mapping))
            return error_set(error, "there is not enough free memory: its pointers take over %s",
                             format_bytes((double)reader->copy->memory->word_count * WORD_SIZE).text);
    }
    return true;
}

bool resident_pages_copy(struct process_copy *copy, int memory, uint64_t own_memory, struct error *error)
{
    EACH_MAPPING (mapping, copy)
        if (mapping->is_writable)
            memory_copy_declare(copy->memory, mapping->start, mapping->end);
    g_autofree char *path = g_strdup_printf("/proc/%d/pagemap", (int)copy->pid);
    g_autofree uint64_t *buffer = g_malloc(BUFFER_SIZE);
    g_autoptr(GArray) own_ranges = read_own_ranges(memory, own_memory);
    struct reader reader = {copy, memory, open(path, O_RDONLY | O_CLOEXEC), own_ranges, most_words_to_keep(), buffer};
    bool is_copied = copy_mappings(&reader, error);
    if (reader.pagemap >= 0)
        close(reader.pagemap);
    /* A process that was killed meanwhile has lost its pages, and with them its pointers. */
    return is_copied && (process_memory_read(memory, own_memory, &copy->own, sizeof copy->own) == sizeof copy->own ||
                         error_set(error, "it ended during the scan"));
}
