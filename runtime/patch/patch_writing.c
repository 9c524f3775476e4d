#include "runtime/patch/patch_writing.h"

#include "os/code_memory.h"
#include "os/critical.h"
#include "os/patch.h"
#include "runtime/output/image.h"
#include "runtime/trace/mute.h"

_Atomic bool patches_follow_loads, patches_cannot_mute;

/* The code segment that is writable for now. */
struct open_segment {
    struct code_bounds code;
    bool was_writable;
};

static void close_segment(struct open_segment *open)
{
    if (open->code.end && !open->was_writable)
        os_protect_code(open->code.start, open->code.end, false);
    *open = (struct open_segment){0};
}

static bool reach(struct open_segment *open, uintptr_t address)
{
    if (code_holds(&open->code, address, 1))
        return true;
    close_segment(open);
    return os_find_code(address, &open->code) && ((open->was_writable = os_is_writable(open->code.start)) ||
                                                  os_protect_code(open->code.start, open->code.end, true));
}

/* Byte by byte, since the function being changed may be memcpy. */
static bool write_function(const struct patched_module *patched, const struct planned_function *function,
                           bool is_wanted, struct open_segment *open)
{
    const struct planned_write *write = plan_writes(patched->plan) + function->first_write;
    for (const struct planned_write *after = write + function->write_count; write < after; write++) {
        volatile uint8_t *code = (volatile uint8_t *)(patched->start + write->offset);
        if (!reach(open, (uintptr_t)code))
            return false;
        for (unsigned i = 0; i < write->size; i++)
            code[i] = is_wanted ? write->new_bytes[i] : write->old_bytes[i];
    }
    return true;
}

bool patches_write_module(struct patched_module *patched, bool is_wanted)
{
    if (!patched->code.is_mapped || patched->is_written == is_wanted || !modules_is_loaded(patched->module))
        return true;
    struct open_segment open = {0};
    struct planned_function *function = plan_functions(patched->plan);
    bool is_done = true;
    os_critical_enter();
    for (uint32_t i = 0; is_done && i < patched->plan->function_count; i++) {
        is_done = !function[i].is_usable || write_function(patched, &function[i], is_wanted, &open);
        function[i].is_patched = function[i].is_usable && is_wanted;
    }
    close_segment(&open);
    os_critical_leave();
    if (is_done)
        patched->is_written = is_wanted;
    else
        patched->failure = "the system does not let its code be changed", patched->noted_serial = 0;
    return is_done;
}

bool patches_write(bool is_wanted)
{
    bool is_done = true;
    for (struct patched_module *patched = patched_modules; patched; patched = patched->next)
        if (!is_wanted || patched->is_wanted)
            is_done &= patches_write_module(patched, is_wanted);
    patches_follow_loads = is_wanted;
    return is_done;
}

/* No thread can be inside a jump, so the old bytes may come back at any moment. An island stays: a thread may be on its
 * way there. */
static bool restore_while_running(const struct patched_module *patched, const struct planned_function *function)
{
    const struct planned_write *write = plan_writes(patched->plan) + function->first_write;
    for (const struct planned_write *after = write + function->write_count; write < after; write++) {
        uintptr_t address = patched->start + write->offset;
        if (!write->is_island && os_can_replace_code(address, write->size) &&
            !os_replace_code(address, write->old_bytes, write->size))
            return false;
    }
    return true;
}

void patches_mute(uintptr_t function, const struct hook_operands *operands)
{
    static const uint8_t skip_call[SHORT_JUMP_SIZE] = {0xeb, HOOK_CALL_SIZE - SHORT_JUMP_SIZE};
    os_lock_critical(&mute_lock, LOCK_MUTE);
    struct patched_module *patched = patched_module_at(function);
    struct planned_function *planned = patched_function_at(patched, function);
    /* Otherwise `attach` is taking all patches out. */
    if (planned && patches_follow_loads) {
        patched->has_muted = true;
        bool restores = atomic_exchange(&planned->is_patched, false) && planned->is_separable;
        if (!os_replace_code((uintptr_t)operands - HOOK_CALL_SIZE, skip_call, sizeof skip_call) ||
            (restores && !restore_while_running(patched, planned))) {
            patches_cannot_mute = true;
            image_note_condition(CONDITION_NOT_PATCHED);
        }
    }
    os_unlock_critical(&mute_lock);
}
