#include "os/patch.h"

#include "os/memory.h"

bool code_slot_holds(const struct code_bounds *code, uintptr_t slot, uintptr_t target)
{
    return slot % sizeof slot == 0 && slot >= code->object_start && slot < code->object_end && os_is_readable(slot) &&
           *(const uintptr_t *)slot == target;
}

bool os_disable_call(uintptr_t return_address, uintptr_t target)
{
    struct code_bounds code;
    struct code_patch patch;
    return !os_find_code(return_address - 1, &code) || !cpu_plan_call_patch(&code, return_address, target, &patch) ||
           os_apply_patch(&patch);
}

bool os_disable_jumps(uintptr_t start, uintptr_t end, uintptr_t target)
{
    struct code_bounds code;
    struct code_patch patch;
    if (!os_find_code(start, &code))
        return true;
    for (uintptr_t address = start; address < end && address < code.end; address++)
        if (cpu_plan_jump_patch(&code, address, target, &patch) && !os_apply_patch(&patch))
            return false;
    return true;
}
