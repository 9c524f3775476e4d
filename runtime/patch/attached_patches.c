#include "runtime/patch/attached_patches.h"

#include <string.h>

#include "os/memory.h"
#include "runtime/patch/patches.h"
#include "runtime/trace/mute.h"

static struct {
    struct code_change *changes;
    size_t count, capacity;
    bool has_failed;
} list;

static bool make_room(size_t count)
{
    if (list.count + count <= list.capacity)
        return true;
    size_t capacity = 2 * (list.count + count);
    struct code_change *larger = os_remap(list.changes, list.capacity * sizeof *larger, capacity * sizeof *larger);
    list.has_failed |= !larger;
    if (larger) {
        list.changes = larger;
        list.capacity = capacity;
    }
    return larger != NULL;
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
            list.changes[list.count++] = change;
    }
}

/* The module counts as written from when its patches are listed until none is found in its code any more. So an attach
 * that was killed halfway leaves nothing that a later one would miss. */
static void add_module(struct patched_module *patched, bool is_removal)
{
    if (!make_room(patched->plan->write_count))
        return;
    size_t count_before = list.count;
    struct planned_function *functions = plan_functions(patched->plan);
    for (uint32_t i = 0; i < patched->plan->function_count; i++) {
        if (functions[i].is_usable)
            add_function(patched, &functions[i], is_removal);
        functions[i].is_patched = functions[i].is_usable && !is_removal;
    }
    patched->is_written = !is_removal || list.count > count_before;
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
    list.count = 0;
    list.has_failed = false;
    os_iterate_objects(is_removal ? add_removals : add_patches);
    *changes = (struct code_changes){(uintptr_t)list.changes, list.count, is_removal};
    return !list.has_failed;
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
