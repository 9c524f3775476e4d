#include "runtime/patch/attached_patches.h"

#include <string.h>

#include "os/memory.h"
#include "runtime/patch/patches.h"
#include "runtime/trace/filter_state.h"
#include "runtime/trace/mute.h"

struct list {
    void *items;
    size_t count, size;
};

static struct list changes_list, unsafe_list;
static bool has_failed;

static bool make_room(struct list *list, size_t count, size_t item_size)
{
    size_t needed = (list->count + count) * item_size;
    if (needed <= list->size)
        return true;
    void *larger = os_remap(list->items, list->size, 2 * needed);
    has_failed |= !larger;
    if (larger)
        *list = (struct list){larger, list->count, 2 * needed};
    return larger != NULL;
}

static void add_unsafe_ranges(const struct patched_module *patched)
{
    const struct planned_range *range = plan_unsafe_ranges(patched->plan);
    struct unsafe_range *ranges = unsafe_list.items;
    for (const struct planned_range *after = range + patched->plan->unsafe_count; range < after; range++)
        ranges[unsafe_list.count++] = (struct unsafe_range){patched->start + range->start, patched->start + range->end};
}

static void add_function(const struct patched_module *patched, const struct planned_function *function, bool is_removal)
{
    const struct planned_write *write = plan_writes(patched->plan) + function->first_write;
    for (const struct planned_write *after = write + function->write_count; write < after; write++) {
        struct code_change change = {.address = patched->start + write->offset,
                                     .unloaded_at = (uintptr_t)&patched->module->dropped_ns,
                                     .size = write->size,
                                     .is_island = write->is_island};
        memcpy(change.from, is_removal ? write->new_bytes : write->old_bytes, write->size);
        memcpy(change.to, is_removal ? write->old_bytes : write->new_bytes, write->size);
        if (memcmp((const void *)change.address, change.from, change.size) == 0)
            ((struct code_change *)changes_list.items)[changes_list.count++] = change;
    }
}

/* The module counts as written from when its patches are listed until none is found in its code any more. So an attach
 * that was killed halfway leaves nothing that a later one would miss. */
static void add_module(struct patched_module *patched, bool is_removal)
{
    if (!make_room(&changes_list, patched->plan->write_count, sizeof(struct code_change)) ||
        !make_room(&unsafe_list, patched->plan->unsafe_count, sizeof(struct unsafe_range)))
        return;
    add_unsafe_ranges(patched);
    size_t count_before = changes_list.count;
    struct planned_function *functions = plan_functions(patched->plan);
    for (uint32_t i = 0; i < patched->plan->function_count; i++) {
        if (functions[i].is_usable)
            add_function(patched, &functions[i], is_removal);
        functions[i].is_patched = functions[i].is_usable && !is_removal;
    }
    patched->is_written = !is_removal || changes_list.count > count_before;
}

static void add_object(const struct os_object *object, bool is_removal)
{
    os_lock(&patches_lock, LOCK_PATCHES);
    for (struct patched_module *patched = patched_modules; patched; patched = patched->next)
        if (patched->code.is_mapped && patched->start == object->start && modules_is_loaded(patched->module) &&
            (is_removal ? patched->is_written : patched->is_wanted && !patched->is_written))
            add_module(patched, is_removal);
    os_unlock(&patches_lock);
}

static void add_patches(const struct os_object *object)
{
    add_object(object, false);
}

static void add_removals(const struct os_object *object)
{
    add_object(object, true);
}

/* No object is unloaded while it is visited. */
static bool make_list(bool is_removal, struct code_changes *changes)
{
    changes_list.count = unsafe_list.count = 0;
    has_failed = false;
    os_iterate_objects(is_removal ? add_removals : add_patches);
    *changes = (struct code_changes){(uintptr_t)changes_list.items, changes_list.count, (uintptr_t)unsafe_list.items,
                                     unsafe_list.count, is_removal};
    return !has_failed;
}

bool attached_patches_begin(const char *patterns, struct code_changes *changes)
{
    patches_prepare(patterns);
    patches_follow_loads = true;
    /* Planning takes a while, and a library may have finished loading meanwhile. */
    patches_prepare(patterns);
    return make_list(false, changes);
}

bool attached_patches_end(struct code_changes *changes)
{
    /* A thread that is muting a function must finish first, or it could write a neighbouring patch back. */
    os_lock(&mute_lock, LOCK_MUTE);
    patches_follow_loads = false;
    os_unlock(&mute_lock);
    return make_list(true, changes);
}

static bool was_patched(struct code_entry *function)
{
    for (struct patched_module *patched = patched_modules; patched; patched = patched->next)
        if (patched->has_muted && patched->code.is_mapped && patched_function_at(patched, function->address))
            return true;
    return false;
}

void attached_patches_forget_muting(void)
{
    code_table_sweep(&filters.functions, was_patched);
}
