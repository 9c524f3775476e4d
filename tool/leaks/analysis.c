#include "tool/leaks/analysis.h"

#include "tool/leaks/freed_memory.h"
#include "tool/leaks/linux/glibc_heap.h"
#include "tool/leaks/linux/jemalloc_heap.h"
#include "tool/leaks/linux/thread_memory.h"
#include "tool/leaks/marking.h"
#include "tool/leaks/variables.h"
#include "tool/process/memory.h"
#include "tool/replay/typing.h"

struct analysis {
    const struct process *process;
    const struct process_copy *copy;
    struct names *names;
    GArray *heap, *pools; /* of struct block; the first has the mappings too */
    bool has_every_block; /* that was allocated since the image began */
    struct freed_memory freed;
};

static bool has_every_block(const struct process *process)
{
    const struct image_header *header = &process->file.header;
    EACH_ELEMENT (const struct control_note, note, process->control_notes)
        if (note->is_paused)
            return false;
    const uint32_t unseen =
        CONDITION_MALLOC_SHADOWED | CONDITION_OWN_NEW | CONDITION_PARTIAL_NEW | CONDITION_NOT_HOOKED;
    return process_is_exact(process) && !(header->flags & IMAGE_ATTACHED) && !(header->conditions & unseen) &&
           !header->losses[LOSS_IN_SIGNAL_HANDLER] && !header->losses[LOSS_NO_THREAD_STATE] &&
           !header->losses[LOSS_UNTRACKED_SAMPLES];
}

static bool uses_glibc(const struct process *process)
{
    return process->file.header.conditions & CONDITION_LIBC_MALLOC;
}

static void allocate(void *context, struct sample *sample)
{
    (void)context;
    sample->user = (void *)(uintptr_t)sample->address;
}

static void release(void *context, struct sample *sample, const struct recorded_thread *by, uint64_t time_ns)
{
    (void)time_ns;
    struct analysis *analysis = context;
    if (sample->holder == analysis->process && by->process == analysis->process && sample_kind(sample) == MEMORY_HEAP)
        freed_memory_add(&analysis->freed, (uintptr_t)sample->user, sample->size);
}

static void survive(void *context, struct sample *sample, uint64_t time_ns)
{
    (void)time_ns;
    struct analysis *analysis = context;
    struct block block = {(uintptr_t)sample->user, sample->size, .step = NO_STEP};
    if (sample->holder != analysis->process || !process_mapping_at(analysis->copy->mappings, block.start) ||
        block.size > ADDRESS_MASK)
        return;
    enum memory_kind kind = sample_kind(sample);
    /* Only the blocks that are still live need a type, and inferring one is slow. */
    struct sample typed = *sample;
    if (kind == MEMORY_HEAP && !typed.type)
        typing_infer(analysis->names, &typed);
    block.type = kind == MEMORY_MAPPING ? "mapping" : typing_family(&typed);
    block.origin = kind == MEMORY_HEAP ? BLOCK_OF_HEAP : kind == MEMORY_POOL ? BLOCK_OF_POOL : BLOCK_OF_MAPPING;
    g_array_append_val(kind == MEMORY_POOL ? analysis->pools : analysis->heap, block);
}

static void erase_jemalloc_pointers(const struct analysis *analysis, const GArray *ended_threads)
{
    jemalloc_erase_tables(analysis->copy);
    EACH_THREAD (thread, analysis->copy)
        jemalloc_erase_cache(analysis->copy, thread->thread_pointer, analysis->heap);
    /* The cache of a thread that has ended was freed, and an unsampled block may be there now. */
    EACH_ELEMENT (const uint64_t, thread_pointer, ended_threads)
        if (analysis->has_every_block)
            jemalloc_erase_cache(analysis->copy, *thread_pointer, analysis->heap);
}

static bool has_sample_in_chunk(const GArray *blocks)
{
    EACH_LIVE_BLOCK (block, blocks)
        if (block->origin == BLOCK_OF_HEAP && block->has_header)
            return true;
    return false;
}

/* Erases the pointers that are stale or the allocator's own. True if that leaves no free memory among the roots. */
static bool erase_unused_memory(struct analysis *analysis)
{
    g_autoptr(GArray) ended_threads = thread_memory_find_ended(analysis->copy);
    bool is_walked = glibc_heap_walk(analysis->copy, &analysis->heap);
    /* An attached library does not come before glibc's malloc in the loader's order, so it does not say that it
     * follows. */
    bool is_glibc = uses_glibc(analysis->process) ||
                    ((analysis->process->file.header.flags & IMAGE_ATTACHED) && has_sample_in_chunk(analysis->heap));
    if (!is_glibc) {
        erase_jemalloc_pointers(analysis, ended_threads);
        if (analysis->has_every_block)
            freed_memory_erase(&analysis->freed, analysis->copy, analysis->heap);
    }
    thread_memory_erase_stale(analysis->copy, ended_threads);
    return is_glibc ? is_walked : analysis->has_every_block;
}

/* Reports know a thread by the name that the program gave it, which may not be the kernel's. */
static void use_recorded_names(struct process_copy *copy, const struct process *process)
{
    EACH_ELEMENT (struct copied_thread, thread, copy->threads)
        EACH_POINTER (const struct recorded_thread, recorded, process->threads)
            if (recorded->tid == (uint32_t)thread->tid)
                thread->name = recorded->name;
}

void analysis_run(struct process *process, struct process_copy *copy, struct leak_scan *scan)
{
    struct analysis analysis = {process, copy, names_new(), blocks_new(), blocks_new(), has_every_block(process),
                                {{0}}};
    bool needs_frees = analysis.has_every_block && !uses_glibc(process);
    names_load_saved(analysis.names, process->capture);
    replay(process->capture, analysis.names,
           &(struct visitor){&analysis, .allocate = allocate, .free = needs_frees ? release : NULL, .survive = survive,
                             .ignores_types = true});
    blocks_sort(analysis.heap);
    blocks_sort(analysis.pools);
    scan->is_lower_bound = !erase_unused_memory(&analysis);
    freed_memory_clear(&analysis.freed);

    use_recorded_names(copy, process);
    struct marking marking = {copy, variables_find_modules(copy), {scan->steps, {0}}, scan, analysis.has_every_block};
    marking_judge_heap(&marking, analysis.heap);
    marking_judge_pools(&marking, analysis.pools, analysis.heap);
    pair_map_clear(&marking.tree.known, NULL);
    g_array_unref(marking.modules);
    g_array_unref(analysis.heap);
    g_array_unref(analysis.pools);
    names_free(analysis.names);
}
