#include "tool/leaks/marking.h"

#include "tool/capture/formatting.h"
#include "tool/leaks/linux/thread_memory.h"
#include "tool/leaks/variables.h"
#include "tool/process/memory.h"

/* glibc's malloc refers to a block by the header before it. */
enum { ALLOCATOR_HEADER = 16 };
enum { MIN_QUEUE_SHIFT = 4096 };

struct marker {
    struct marking *marking;
    struct memory_copy *memory;
    GArray *blocks;
    const GArray *enclosing; /* for pools, the heap's blocks; otherwise NULL */
    struct block_index index;
    GPtrArray *queue;
    struct {
        uint32_t from, next;
        const char *type;
    } last_step;

    /* The root that is being scanned: the variables of a module if that is set, or else one holder. */
    struct loaded_module *module;
    uint64_t storage_start; /* if the variables are thread-local */
    uint32_t holder;
};

/* `new T[0]` returns the address after a count of zero. */
static bool is_empty_array(const struct marker *marker, const struct block *block, uint64_t address)
{
    return block->size == WORD_SIZE && address == block->start + WORD_SIZE &&
           memory_copy_word(marker->memory, block->start) == 0;
}

static struct block *unreached_at(struct marker *marker, uint64_t address)
{
    struct block *block = block_index_find(&marker->index, address);
    if (!block || block->step != NO_STEP)
        return NULL;
    return address - block->start < MAX(block->size, 1) || is_empty_array(marker, block, address) ? block : NULL;
}

static void reach(struct marker *marker, struct block *block, uint32_t from)
{
    if (from != marker->last_step.from || block->type != marker->last_step.type) {
        marker->last_step.next = steps_next(&marker->marking->tree, from, block->type);
        marker->last_step.from = from;
        marker->last_step.type = block->type;
    }
    block->step = marker->last_step.next;
    g_ptr_array_add(marker->queue, block);
}

/* Breadth first, so that of several holders of one kind, the nearest gets a block. */
static void follow_pointers(struct marker *marker)
{
    GPtrArray *queue = marker->queue;
    for (guint next = 0; next < queue->len;) {
        const struct block *from = queue->pdata[next++];
        if (next > MIN_QUEUE_SHIFT && next > queue->len / 2) {
            g_ptr_array_remove_range(queue, 0, next);
            next = 0;
        }
        struct word_span span = memory_copy_span(marker->memory, from->start, block_end(from));
        EACH_WORD (word, span) {
            struct block *block = unreached_at(marker, *word);
            if (block)
                reach(marker, block, from->step);
        }
    }
    g_ptr_array_set_size(queue, 0);
}

static uint32_t holder_named(struct marker *marker, const char *name)
{
    return steps_holder(&marker->marking->tree, name, STATE_REACHABLE);
}

static void start_root(struct marker *marker, const char *prefix, const char *name)
{
    g_autofree char *whole = g_strconcat(prefix, name, NULL);
    marker->module = NULL;
    marker->holder = holder_named(marker, intern(whole));
}

static uint32_t holder_of(struct marker *marker, const uint64_t *word)
{
    if (!marker->module)
        return marker->holder;
    uint64_t address = memory_copy_address_of(marker->memory, word);
    const char *name = marker->storage_start
                           ? variables_name_thread_local(marker->module, address - marker->storage_start)
                           : variables_name_global(marker->module, address);
    return name ? holder_named(marker, name) : marker->holder;
}

static void scan_gap(void *context, uint64_t start, uint64_t end)
{
    struct marker *marker = context;
    struct word_span span = memory_copy_span(marker->memory, start, end);
    EACH_WORD (word, span) {
        struct block *block = unreached_at(marker, *word);
        if (block)
            reach(marker, block, holder_of(marker, word));
    }
}

static void scan_outside_blocks(void *context, uint64_t start, uint64_t end)
{
    blocks_each_gap(((struct marker *)context)->blocks, start, end, scan_gap, context);
}

static void scan_root(struct marker *marker, uint64_t start, uint64_t end)
{
    if (marker->enclosing)
        blocks_each_gap(marker->enclosing, start, end, scan_outside_blocks, marker);
    else
        scan_outside_blocks(marker, start, end);
}

static void scan_values(struct marker *marker, const GArray *values)
{
    EACH_ELEMENT (const uint64_t, value, values) {
        struct block *block = unreached_at(marker, *value & ADDRESS_MASK);
        if (block)
            reach(marker, block, marker->holder);
    }
}

static void scan_globals(struct marker *marker, bool of_program)
{
    marker->storage_start = 0;
    EACH_ELEMENT (struct loaded_module, module, marker->marking->modules) {
        marker->module = module;
        if (module->is_program == of_program)
            scan_root(marker, module->data_start, module->data_end);
    }
}

static void scan_thread_storage(struct marker *marker, const struct copied_thread *thread)
{
    struct thread_memory found = thread_memory_find(marker->marking->copy, thread);
    struct loaded_module *program = (struct loaded_module *)(void *)marker->marking->modules->data;
    start_root(marker, "thread-local storage of ", thread->name);
    if (program && program->is_program && found.first_storage) {
        marker->module = program;
        marker->storage_start = found.first_storage;
        scan_root(marker, found.first_storage, found.first_storage + program->storage_size);
        marker->module = NULL;
    }
    scan_root(marker, found.storage_start, found.storage_end);
}

static void reach_by_header(struct marker *marker, uint64_t header)
{
    struct block *block = unreached_at(marker, header + ALLOCATOR_HEADER);
    if (block && block->origin == BLOCK_UNRECORDED && block->start == header + ALLOCATOR_HEADER)
        reach(marker, block, marker->holder);
}

static void scan_stack(struct marker *marker, const struct copied_thread *thread)
{
    struct thread_memory found = thread_memory_find(marker->marking->copy, thread);
    start_root(marker, "stack of ", thread->name);
    scan_root(marker, found.stack_start, found.stack_end);
    scan_values(marker, thread->registers);
    /* Inside realloc, the program's pointers may be in a block that it has yet to return. */
    EACH_ELEMENT (const uint64_t, value, thread->working_values)
        reach_by_header(marker, *value);
}

static void scan_other_roots(struct marker *marker)
{
    const struct process_copy *copy = marker->marking->copy;
    start_root(marker, "", "(epoll)");
    scan_values(marker, copy->kernel_words);
    start_root(marker, "", "(mapping)");
    EACH_LIVE_BLOCK (block, marker->blocks) {
        if (block->origin == BLOCK_OF_MAPPING && block->step == NO_STEP) {
            block->step = marker->holder;
            g_ptr_array_add(marker->queue, block);
        }
    }
    follow_pointers(marker);
    const char *anonymous = marker->marking->scan->is_lower_bound ? "(unrecorded or free memory)" : "(other memory)";
    EACH_MAPPING (mapping, copy) {
        const char *file = intern_printable(text_of(short_path(mapping->path)));
        start_root(marker, mapping->inode ? "mapping of " : "", mapping->inode ? file : anonymous);
        scan_root(marker, mapping->start, mapping->end);
    }
}

static void scan_enclosing_blocks(struct marker *marker)
{
    marker->module = NULL;
    EACH_LIVE_BLOCK (block, marker->enclosing) {
        marker->holder = block->step;
        if (block->step != NO_STEP &&
            g_array_index(marker->marking->scan->steps, struct scan_step, block->step).state == STATE_REACHABLE)
            scan_outside_blocks(marker, block->start, block_end(block));
    }
}

/* A block's holder is of the first kind of root that reaches it. */
static void mark_reachable(struct marker *marker)
{
    const struct process_copy *copy = marker->marking->copy;
    scan_globals(marker, true);
    follow_pointers(marker);
    scan_globals(marker, false);
    follow_pointers(marker);
    EACH_THREAD (thread, copy)
        scan_thread_storage(marker, thread);
    follow_pointers(marker);
    EACH_THREAD (thread, copy)
        scan_stack(marker, thread);
    follow_pointers(marker);
    if (marker->enclosing)
        scan_enclosing_blocks(marker);
    scan_other_roots(marker);
    follow_pointers(marker);
}

static bool is_sample(const struct block *block)
{
    return block->origin == BLOCK_OF_HEAP || block->origin == BLOCK_OF_POOL;
}

static uint64_t key_of(const struct block *block)
{
    return scanned_block_key(block->start, block->origin == BLOCK_OF_POOL);
}

static void follow_lost_block(struct marker *marker, const struct block *from, uint32_t *parents)
{
    struct step_tree *tree = &marker->marking->tree;
    /* The slack is left out here: it mostly has stale pointers, and missing one cannot make a block lost. */
    struct word_span span =
        memory_copy_span(marker->memory, from->start, from->start + from->size / WORD_SIZE * WORD_SIZE);
    EACH_WORD (word, span) {
        struct block *block = unreached_at(marker, *word);
        if (!block || block == from)
            continue;
        if (!block->is_pointed_to)
            parents[block - (struct block *)(void *)marker->blocks->data] =
                steps_next(tree, marker->holder, from->type);
        block->is_pointed_to = true;
        struct lost_link link = {key_of(from), key_of(block)};
        if (is_sample(from) && is_sample(block))
            g_array_append_val(marker->marking->scan->links, link);
    }
}

/* As in LeakSanitizer, a block is lost indirectly if any other lost block points to it. So is all of a ring. */
static void mark_lost(struct marker *marker, const GPtrArray *candidates)
{
    struct step_tree *tree = &marker->marking->tree;
    g_autofree uint32_t *parents = g_new0(uint32_t, marker->blocks->len);
    marker->holder = steps_holder(tree, intern("(lost indirectly)"), STATE_LOST_INDIRECTLY);
    EACH_POINTER (const struct block, block, candidates)
        if (block->step == NO_STEP && (is_sample(block) || !marker->marking->is_exact))
            follow_lost_block(marker, block, parents);
    uint32_t directly = steps_holder(tree, intern("(lost directly)"), STATE_LOST_DIRECTLY);
    const struct block *first = (const struct block *)(void *)marker->blocks->data;
    EACH_POINTER (struct block, block, candidates)
        if (block->step == NO_STEP && is_sample(block))
            block->step = steps_next(tree, block->is_pointed_to ? parents[block - first] : directly, block->type);
}

static void judge(struct marking *marking, GArray *blocks, const GArray *enclosing)
{
    if (blocks->len == 0)
        return;
    g_autoptr(GPtrArray) queue = g_ptr_array_new();
    struct marker marker = {marking,   marking->copy->memory, blocks,
                            enclosing, .queue = queue,        .last_step.from = NO_STEP};
    block_index_init(&marker.index, blocks);
    mark_reachable(&marker);
    /* When sampling, these are few of many millions, and each pass over them all is slow. */
    g_autoptr(GPtrArray) candidates = g_ptr_array_new();
    EACH_LIVE_BLOCK (block, blocks)
        if (block->step == NO_STEP || is_sample(block))
            g_ptr_array_add(candidates, block);
    mark_lost(&marker, candidates);
    block_index_clear(&marker.index);
    EACH_POINTER (const struct block, block, candidates) {
        struct scanned_block result = {key_of(block), block->step};
        if (is_sample(block))
            g_array_append_val(marking->scan->blocks, result);
    }
}

void marking_judge_heap(struct marking *marking, GArray *blocks)
{
    judge(marking, blocks, NULL);
}

void marking_judge_pools(struct marking *marking, GArray *blocks, const GArray *heap)
{
    judge(marking, blocks, heap);
}
