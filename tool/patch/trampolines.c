#include "tool/patch/trampolines.h"

#include "format/checksum.h"
#include "tool/patch/exits.h"
#include "tool/patch/functions.h"

struct link {
    uint32_t field, target;
};

static bool is_moved(const struct trampolines *all, const struct part *function, uint32_t address)
{
    return function_holds(function, address) && (all->map->marks[address] & MARK_MOVED);
}

static uint32_t copy_of(const struct trampolines *all, uint32_t address)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(all->copies, GUINT_TO_POINTER(address)));
}

static void note_unsafe(struct trampolines *all, uint32_t start, uint32_t end)
{
    GArray *ranges = all->unsafe_ranges;
    struct planned_range *last = ranges->len ? &g_array_index(ranges, struct planned_range, ranges->len - 1) : NULL;
    if (last && last->end == start)
        last->end = end;
    else
        g_array_append_vals(ranges, &(struct planned_range){start, end}, 1);
}

/* A moved instruction that is pinned begins with a jump to its copy, so a thread may wait there. */
static void note_moved(struct trampolines *all, const struct instruction *at)
{
    note_unsafe(all, at->address + !!(all->map->marks[at->address] & MARK_PINNED), instruction_end(at));
}

static void put_jump(struct trampolines *all, const struct part *function, const struct instruction *branch,
                     uint32_t target)
{
    struct assembler *out = &all->out;
    assembler_begin_jump(out, all->map->file, branch);
    if (target == function->start)
        target = function_entry(function)->address;
    if (is_moved(all, function, target)) {
        g_array_append_vals(all->links, &(struct link){out->code->len, target}, 1);
        assembler_put_word(out, 0);
    } else {
        assembler_put_distance(out, target, out->code->len + 4);
    }
}

/* `jump` is the tail call, if it is one. */
static void put_hook(struct trampolines *all, const struct part *function, unsigned flags,
                     const struct instruction *jump)
{
    struct assembler *out = &all->out;
    const int32_t skip = HOOK_STACK_SKIP - (jump ? 8 : 0);
    assembler_move_stack(out, -skip);
    unwind_writer_set_depth(&all->unwind, (uint32_t)skip);
    if (jump) {
        assembler_save_target_register(out);
        unwind_writer_set_depth(&all->unwind, HOOK_STACK_SKIP);
        assembler_load_target(out, all->map->file, jump);
    }
    assembler_call_hook(out, function->start, all->hook_flags | flags | (jump ? HOOK_HAS_TARGET : 0));
    if (jump) {
        assembler_restore_target_register(out);
        unwind_writer_set_depth(&all->unwind, (uint32_t)skip);
    }
    assembler_move_stack(out, skip);
    unwind_writer_set_depth(&all->unwind, 0);
}

/* Ends the run. From the push on, the code is to an unwinder a function that has just been called. */
static void put_call(struct trampolines *all, const struct instruction *call)
{
    assembler_push_next_address(&all->out);
    unwind_writer_end(&all->unwind);
    unwind_writer_begin(&all->unwind, NULL);
    assembler_save_target_register(&all->out);
    unwind_writer_set_depth(&all->unwind, 8);
    assembler_set_return_address(&all->out, call);
    assembler_restore_target_register(&all->out);
    unwind_writer_set_depth(&all->unwind, 0);
    assembler_jump_to_callee(&all->out, call);
    unwind_writer_end(&all->unwind);
}

static void put_instruction(struct trampolines *all, const struct part *part, const struct instruction *at)
{
    const struct code_file *file = all->map->file;
    enum exit_kind exit = exit_kind_of(all->map, part, at);
    bool is_conditional_exit = exit == EXIT_TAIL_CALL && at->form.kind == INSTRUCTION_CONDITIONAL;
    uint32_t skip = is_conditional_exit ? assembler_begin_skip(&all->out, file, at) : 0;
    if (exit >= EXIT_RETURN)
        put_hook(all, part->owner, exit == EXIT_POSSIBLE_TAIL_CALL ? HOOK_MAY_STAY : 0,
                 exit == EXIT_RETURN ? NULL : at);
    if (instruction_is_branch(at))
        put_jump(all, part->owner, skip ? NULL : at, at->target);
    else
        assembler_copy(&all->out, file, at);
    if (skip)
        assembler_end_skip(&all->out, skip);
}

/* Returns the first instruction after the run. `entry` receives where the entry's hook is, if it is in this run. */
static const struct instruction *put_run(struct trampolines *all, const struct part *part, const struct instruction *at,
                                         uint32_t *entry)
{
    const struct part *function = part->owner;
    uintptr_t origin = all->map->file->object.start;
    unwind_writer_begin(&all->unwind, part);
    for (; at < part->after && (all->map->marks[at->address] & MARK_MOVED); at++) {
        unwind_writer_follow(&all->unwind, origin + at->address);
        if (at == function_entry(function) && !(all->hook_flags & HOOK_IS_UNSELECTED)) {
            *entry = all->out.code->len;
            put_hook(all, function, HOOK_IS_ENTRY, NULL);
        }
        g_hash_table_insert(all->copies, GUINT_TO_POINTER(at->address), GUINT_TO_POINTER(all->out.code->len));
        note_moved(all, at);
        if (instruction_is_call(at)) {
            put_call(all, at);
            return at + 1;
        }
        put_instruction(all, part, at);
    }
    if (instruction_falls_through(at - 1)) {
        unwind_writer_follow(&all->unwind, origin + instruction_end(at - 1));
        put_jump(all, function, NULL, instruction_end(at - 1));
    }
    unwind_writer_end(&all->unwind);
    return at;
}

/* Plain instructions of another function, which were moved only to make room for an island. */
static uint32_t put_borrowed_run(struct trampolines *all, const struct detour *detour)
{
    uintptr_t origin = all->map->file->object.start;
    uint32_t start = all->out.code->len, end = instruction_end(detour->after - 1);
    unwind_writer_begin(&all->unwind, detour->part);
    for (const struct instruction *at = detour->first; at < detour->after; at++) {
        unwind_writer_follow(&all->unwind, origin + at->address);
        assembler_copy(&all->out, all->map->file, at);
        note_moved(all, at);
    }
    unwind_writer_follow(&all->unwind, origin + end);
    assembler_begin_jump(&all->out, all->map->file, NULL);
    assembler_put_distance(&all->out, end, all->out.code->len + 4);
    unwind_writer_end(&all->unwind);
    return start;
}

static void add_write(struct trampolines *all, uint32_t address, uint8_t size, uint32_t target, bool is_island)
{
    struct planned_write write = {address, size, is_island, .new_bytes = {size == JUMP_SIZE ? 0xe9 : 0xeb}};
    uint32_t distance = target - (address + size);
    memcpy(write.old_bytes, all->map->file->bytes + address, size);
    memcpy(write.new_bytes + 1, &distance, size - 1U);
    g_array_append_val(all->writes, write);
}

static void add_detour(struct trampolines *all, const struct detour *detour, uint32_t target)
{
    if (!detour->island) {
        add_write(all, detour->first->address, JUMP_SIZE, target, false);
        return;
    }
    note_unsafe(all, detour->island, detour->island + JUMP_SIZE);
    add_write(all, detour->island, JUMP_SIZE, target, true);
    add_write(all, detour->first->address, SHORT_JUMP_SIZE, detour->island, false);
    unwind_writer_add_island(&all->unwind, detour->part, all->map->file->object.start + detour->first->address,
                             detour->island);
}

void trampolines_add(struct trampolines *all, const struct moves *moves, unsigned hook_flags)
{
    const struct part *function = moves->function, *cold = function->next, *head = function->head;
    all->map = moves->map;
    all->hook_flags = hook_flags | (head ? HOOK_IS_SPLIT : 0);
    g_hash_table_remove_all(all->copies);
    g_array_set_size(all->links, 0);
    uint32_t entry = 0;
    EACH_PART_OF (part, function)
        for (const struct instruction *at = part->first; at < part->after;)
            at = all->map->marks[at->address] & MARK_MOVED ? put_run(all, part, at, &entry) : at + 1;
    for (guint i = 0; i < all->links->len; i++) {
        struct link link = g_array_index(all->links, struct link, i);
        assembler_set_word(&all->out, link.field, copy_of(all, link.target) - (link.field + 4));
    }
    struct planned_function planned = {
        .hot = {function->start, function->end},
        .cold = {cold ? cold->start : 0, cold ? cold->end : 0},
        .head = {head ? head->start : 0, head ? head->end : 0},
        .checksum = (uint32_t)checksum(all->map->file->bytes + function->start, function->end - function->start, 0),
        .first_write = all->writes->len,
        .is_selected = !(hook_flags & HOOK_IS_UNSELECTED),
        .is_separable = !moves->tangles};
    for (guint i = 0; i < moves->detours->len; i++) {
        const struct detour *detour = &g_array_index(moves->detours, struct detour, i);
        bool is_entry = entry && detour->first->address == function_entry(function)->address;
        add_detour(all, detour,
                   detour->part->owner != function ? put_borrowed_run(all, detour)
                   : is_entry                      ? entry
                                                   : copy_of(all, detour->first->address));
    }
    planned.write_count = all->writes->len - planned.first_write;
    g_array_append_val(all->functions, planned);
}

static int compare_functions(const void *first, const void *second)
{
    const struct planned_function *a = first, *b = second;
    return (a->hot.start > b->hot.start) - (a->hot.start < b->hot.start);
}

static void append_array(GByteArray *plan, GArray *array)
{
    g_byte_array_append(plan, (const guint8 *)array->data, array->len * g_array_get_element_size(array));
}

GBytes *trampolines_finish(struct trampolines *all, const GString *report)
{
    guint padding = (guint)(4 - report->len % 4);
    struct plan_header header = {PLAN_MAGIC, all->functions->len, all->writes->len, all->unsafe_ranges->len,
                                 .report_size = (uint32_t)report->len + padding};
    unwind_writer_finish(&all->unwind, &header);
    header.fixup_count = all->out.fixups->len;
    header.code_size = all->out.code->len;
    g_array_sort(all->functions, compare_functions);
    GByteArray *plan = g_byte_array_append(g_byte_array_new(), (const guint8 *)&header, sizeof header);
    append_array(plan, all->functions);
    append_array(plan, all->writes);
    append_array(plan, all->unsafe_ranges);
    g_byte_array_append(plan, (const guint8 *)report->str, (guint)report->len);
    g_byte_array_append(plan, (const guint8[4]){0}, padding);
    append_array(plan, all->out.fixups);
    return g_byte_array_free_to_bytes(g_byte_array_append(plan, all->out.code->data, all->out.code->len));
}

void trampolines_init(struct trampolines *all)
{
    *all = (struct trampolines){.out = {g_byte_array_new(), g_array_new(FALSE, FALSE, sizeof(planned_fixup))},
                                .functions = g_array_new(FALSE, FALSE, sizeof(struct planned_function)),
                                .writes = g_array_new(FALSE, FALSE, sizeof(struct planned_write)),
                                .unsafe_ranges = g_array_new(FALSE, FALSE, sizeof(struct planned_range)),
                                .copies = g_hash_table_new(NULL, NULL),
                                .links = g_array_new(FALSE, FALSE, sizeof(struct link))};
    unwind_writer_init(&all->unwind, &all->out);
    assembler_put(&all->out, (const uint8_t[16]){0}, 16); /* for the stub's address */
}

void trampolines_clear(struct trampolines *all)
{
    unwind_writer_clear(&all->unwind);
    g_byte_array_unref(all->out.code);
    g_array_unref(all->out.fixups);
    g_array_unref(all->functions);
    g_array_unref(all->writes);
    g_array_unref(all->unsafe_ranges);
    g_array_unref(all->links);
    g_hash_table_unref(all->copies);
}
