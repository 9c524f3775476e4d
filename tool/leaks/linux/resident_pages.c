#include "tool/leaks/linux/resident_pages.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "format/file_names.h"
#include "os/file.h"
#include "os/own_memory.h"
#include "tool/process/memory.h"
#include "tool/symbols/ranges.h"

enum { PAGEMAP_BATCH = 1 << 14, MAX_OWN_MEMORY_PARTS = 1 << 10 };

#define PAGE_IS_PRESENT (UINT64_C(1) << 63)
#define PAGE_IS_SWAPPED (UINT64_C(1) << 62)
#define PAGE_IS_OF_FILE (UINT64_C(1) << 61)

struct lister {
    int pagemap;
    GArray *own_ranges;
    GArray *runs;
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

/* `details` is the mapping's part of smaps. A page that was written to counts even if it is now protected. */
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
    /* A large file that is only read, such as a database, would make the pause long for nothing. */
    bool was_writable =
        mapping->is_writable || (flags && strstr(flags, " mw") &&
                                 (field_value(details, "\nPrivate_Dirty:") || field_value(details, "\nShared_Dirty:")));
    return was_writable && !is_of_capture && (has_other_pages || field_value(details, "\nRss:"));
}

static bool is_wanted(const struct lister *lister, const struct process_mapping *mapping, uint64_t address,
                      uint64_t entry)
{
    return (entry & (PAGE_IS_PRESENT | PAGE_IS_SWAPPED)) && (mapping->is_shared || !(entry & PAGE_IS_OF_FILE)) &&
           !ranges_find(lister->own_ranges, address);
}

/* The first address from `start` on that has a page, so that a huge reservation costs nothing. Before Linux 6.7 there
 * is no such request, and this returns `start`. */
static uint64_t skip_absent_pages(int pagemap, uint64_t start, uint64_t end)
{
    enum { CATEGORY_PRESENT = 8, CATEGORY_SWAPPED = 16 };
    struct {
        uint64_t start, end, categories;
    } found = {0};
    struct pagemap_scan {
        uint64_t size, flags, start, end, walk_end, results, result_count, max_pages;
        uint64_t inverted, required, any_of, returned;
    } request = {
        sizeof request, 0, start, end, 0, (uintptr_t)&found, 1, 1, .any_of = CATEGORY_PRESENT | CATEGORY_SWAPPED};
    int count = ioctl(pagemap, _IOWR('f', 16, struct pagemap_scan), &request);
    return count < 0 ? start : count == 0 ? end : found.start;
}

static void list_mapping(struct lister *lister, const struct process_mapping *mapping)
{
    const uint64_t page_size = (uint64_t)getpagesize();
    g_autofree uint64_t *entries = g_new(uint64_t, PAGEMAP_BATCH);
    for (uint64_t start = mapping->start; start < mapping->end; start += PAGEMAP_BATCH * page_size) {
        start = skip_absent_pages(lister->pagemap, start, mapping->end);
        size_t count = MIN((mapping->end - start) / page_size, PAGEMAP_BATCH);
        size_t known =
            os_read_at(lister->pagemap, entries, count * WORD_SIZE, start / page_size * WORD_SIZE) / WORD_SIZE;
        for (size_t i = known; i < count; i++)
            entries[i] = PAGE_IS_PRESENT;
        for (size_t first = 0, end; first < count; first = end + 1) {
            for (end = first; end < count && is_wanted(lister, mapping, start + end * page_size, entries[end]);)
                end++;
            if (end > first)
                ranges_add(lister->runs, start + first * page_size, start + end * page_size, 0);
        }
    }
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

GArray *resident_pages_list(const struct process_copy *copy, int memory, uint64_t own_memory)
{
    g_autofree char *text = proc_read(copy->pid, "smaps", NULL);
    if (!text || !text[0])
        return NULL;
    g_autofree char *path = g_strdup_printf("/proc/%d/pagemap", (int)copy->pid);
    g_autoptr(GArray) own_ranges = read_own_ranges(memory, own_memory);
    struct lister lister = {open(path, O_RDONLY | O_CLOEXEC), own_ranges, ranges_new()};
    for (char *details = text, *rest; *details; details = rest) {
        rest = split_details(details);
        const struct process_mapping *mapping = process_mapping_at(copy->mappings, g_ascii_strtoull(details, NULL, 16));
        if (mapping && may_hold_pointers(mapping, details))
            list_mapping(&lister, mapping);
    }
    if (lister.pagemap >= 0)
        close(lister.pagemap);
    return lister.runs;
}
