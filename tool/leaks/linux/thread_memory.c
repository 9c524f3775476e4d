#include "tool/leaks/linux/thread_memory.h"

#include <ucontext.h>

#include "tool/process/memory.h"
#include "tool/symbols/ranges.h"

/* On x86-64 a thread's descriptor starts at its thread pointer, with its storage below. On aarch64 they are the other
 * way round. The table points to the storage of each module. */
#ifdef __x86_64__
enum { RED_ZONE = 128, DESCRIPTOR_SIZE = 2304, DESCRIPTOR_BELOW = 0, TABLE_OFFSET = 8 };
#define CONTEXT_SP offsetof(ucontext_t, uc_mcontext.gregs[REG_RSP])
#else
enum { RED_ZONE = 0, DESCRIPTOR_SIZE = 1856, DESCRIPTOR_BELOW = DESCRIPTOR_SIZE, TABLE_OFFSET = 0 };
#define CONTEXT_SP offsetof(ucontext_t, uc_mcontext.sp)
#endif
enum { DESCRIPTOR_ALIGNMENT = 64, DESCRIPTOR_SELF = 16, DESCRIPTOR_TID = 0x2d0 };
enum { TABLE_ENTRY_SIZE = 16, MAX_TABLE_ENTRIES = 4096, MAX_STORAGE_SIZE = 64 << 20 };
enum { MAX_ABOVE_DESCRIPTOR = 64 << 10, MAX_GUARD_SIZE = 1 << 20 };

struct extent {
    uint64_t start, end;
};

/* A descriptor has the address and the size of the memory that glibc mapped for the thread. */
static struct extent find_stack_block(const struct process_copy *copy, uint64_t thread_pointer)
{
    uint64_t descriptor = thread_pointer - DESCRIPTOR_BELOW;
    for (uint64_t at = descriptor; at < descriptor + DESCRIPTOR_SIZE; at += WORD_SIZE) {
        uint64_t start = memory_copy_word(copy->memory, at), size = memory_copy_word(copy->memory, at + WORD_SIZE);
        if (start && (start | size) % COPY_PAGE_SIZE == 0 && start < thread_pointer &&
            start + size - thread_pointer - 1 < MAX_ABOVE_DESCRIPTOR)
            return (struct extent){start, start + size};
    }
    return (struct extent){0};
}

static void find_storage(const struct process_copy *copy, uint64_t thread_pointer, struct thread_memory *found)
{
    const struct process_mapping *mapping = process_mapping_at(copy->mappings, thread_pointer);
    found->storage_start = thread_pointer - DESCRIPTOR_BELOW;
    found->storage_end = found->storage_start + DESCRIPTOR_SIZE;
    uint64_t table = memory_copy_word(copy->memory, thread_pointer + TABLE_OFFSET);
    uint64_t count = MIN(memory_copy_word(copy->memory, table - TABLE_ENTRY_SIZE), MAX_TABLE_ENTRIES);
    for (uint64_t i = 1; mapping && i <= count; i++) {
        uint64_t storage = memory_copy_word(copy->memory, table + i * TABLE_ENTRY_SIZE);
        if (storage < mapping->start || storage >= mapping->end || storage + MAX_STORAGE_SIZE < thread_pointer)
            continue;
        found->first_storage = i == 1 ? storage : found->first_storage;
        found->storage_start = MIN(found->storage_start, storage);
        if (storage > thread_pointer)
            found->storage_end = MAX(found->storage_end, MIN(storage + COPY_PAGE_SIZE, mapping->end));
    }
}

/* The whole stack, if `sp` is on the one that the thread started on. */
static struct extent find_stack(const struct process_copy *copy, const struct copied_thread *thread)
{
    const struct process_mapping *mapping = process_mapping_at(copy->mappings, thread->sp);
    if (mapping && strcmp(mapping->path, "[stack]") == 0)
        return (struct extent){mapping->start, mapping->end};
    struct extent block = find_stack_block(copy, thread->thread_pointer);
    if (mapping && block.start <= thread->sp && thread->sp < thread->thread_pointer && block.end)
        return (struct extent){MAX(block.start, mapping->start), thread->thread_pointer};
    return (struct extent){0};
}

static uint64_t lowest_in_use(const struct copied_thread *thread)
{
    return thread->sp - (thread->is_exiting ? 0 : RED_ZONE);
}

struct thread_memory thread_memory_find(const struct process_copy *copy, const struct copied_thread *thread)
{
    struct extent stack = find_stack(copy, thread);
    struct thread_memory found = {stack.end ? lowest_in_use(thread) : 0, stack.end, 0, 0, 0};
    find_storage(copy, thread->thread_pointer, &found);
    return found;
}

static bool is_running(const struct process_copy *copy, uint64_t thread_pointer)
{
    EACH_THREAD (thread, copy)
        if (thread->thread_pointer == thread_pointer)
            return true;
    return false;
}

/* On x86-64 a descriptor points to itself twice. */
static uint64_t find_descriptor(const struct process_copy *copy, const struct process_mapping *guard)
{
    struct word_span span = memory_copy_span(copy->memory, guard[1].start, guard[1].end);
    EACH_WORD (word, span) {
        uint64_t self = *word;
        if (self % DESCRIPTOR_ALIGNMENT || self < guard[1].start || self >= guard[1].end ||
            memory_copy_word(copy->memory, self) != self ||
            memory_copy_word(copy->memory, self + DESCRIPTOR_SELF) != self)
            continue;
        if (find_stack_block(copy, self).start == guard->start)
            return self;
    }
    return 0;
}

GArray *thread_memory_find_ended(const struct process_copy *copy)
{
    GArray *ended = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (guint i = 0; i + 1 < copy->mappings->len; i++) {
        const struct process_mapping *guard = &g_array_index(copy->mappings, struct process_mapping, i);
        bool is_guard = !guard->is_readable && !guard->inode && guard->end - guard->start <= MAX_GUARD_SIZE &&
                        guard[1].start == guard->end && guard[1].is_writable && !guard[1].inode;
        uint64_t descriptor = is_guard ? find_descriptor(copy, guard) : 0;
        if (descriptor && !is_running(copy, descriptor))
            g_array_append_val(ended, descriptor);
    }
    return ended;
}

/* A thread that is yet to be joined keeps its result, and one that another is just starting has its argument. A join
 * sets the id to -1, and a detached thread's descriptor points to itself a third time. */
static bool is_finished_with(const struct process_copy *copy, uint64_t descriptor)
{
    EACH_THREAD (thread, copy)
        EACH_ELEMENT (const uint64_t, value, thread->working_values)
            if (*value == descriptor)
                return false;
    uint32_t id = (uint32_t)memory_copy_word(copy->memory, descriptor + DESCRIPTOR_TID);
    unsigned self_pointers = 0;
    struct word_span span = memory_copy_span(copy->memory, descriptor, descriptor + DESCRIPTOR_SIZE);
    EACH_WORD (word, span)
        self_pointers += *word == descriptor;
    return id == UINT32_MAX || (id == 0 && self_pointers > 2);
}

/* Whether `address` is the uc_stack of a ucontext_t for a stack that holds `sp`. A fiber's context has its own stack
 * pointer on that stack, and a signal handler's context lies on it. */
static bool describes_inner_stack(const struct memory_copy *memory, uint64_t address, uint64_t sp, uint64_t outer_end)
{
    uint64_t context = address - offsetof(ucontext_t, uc_stack);
    uint64_t start = memory_copy_word(memory, address),
             size = memory_copy_word(memory, address + offsetof(stack_t, ss_size));
    return sp - start < size && start + size < outer_end &&
           (memory_copy_word(memory, context + CONTEXT_SP) - start <= size ||
            (context >= sp && context - start < size));
}

/* A fiber's or a signal handler's stack may be an array in a frame, and the frames below it are then still in use. Each
 * range is the part of a stack below its pointer. Its value is the stack's end, and becomes 0 if it is in use. */
static void spare_outer_stacks(const struct process_copy *copy, GArray *unused)
{
    struct word_span span = memory_copy_span(copy->memory, 0, UINT64_MAX);
    uint64_t lowest = unused->len ? g_array_index(unused, struct range, 0).start : UINT64_MAX;
    EACH_WORD (word, span) {
        struct range *range = *word >= lowest ? (struct range *)ranges_find(unused, *word) : NULL;
        uint64_t address = range ? memory_copy_address_of(copy->memory, word) : 0;
        if (range && !ranges_find(unused, address) &&
            describes_inner_stack(copy->memory, address, range->end, range->value))
            range->value = 0;
    }
}

void thread_memory_erase_stale(const struct process_copy *copy, const GArray *ended)
{
    g_autoptr(GArray) unused = ranges_new();
    EACH_THREAD (thread, copy) {
        struct extent stack = find_stack(copy, thread);
        if (stack.end && stack.start < lowest_in_use(thread))
            ranges_add(unused, stack.start, lowest_in_use(thread), stack.end);
    }
    ranges_sort(unused);
    spare_outer_stacks(copy, unused);
    EACH_ELEMENT (const struct range, range, unused)
        if (range->value)
            memory_copy_erase(copy->memory, range->start, range->end);
    EACH_ELEMENT (const uint64_t, descriptor, ended) {
        uint64_t start = find_stack_block(copy, *descriptor).start;
        /* The table is a block that glibc keeps with the stack. */
        if (is_finished_with(copy, *descriptor))
            memory_copy_erase(copy->memory, *descriptor + DESCRIPTOR_SELF, *descriptor + DESCRIPTOR_SIZE);
        memory_copy_erase(copy->memory, start, *descriptor);
    }
}
