/* A module for which --trace has a plan. Any thread; no allocation; no lock; signal-safe. */
#pragma once

#include "backtrace/added_code.h"
#include "backtrace/modules.h"
#include "format/patch_plan.h"

/* Lives for ever. It is used again if its file is loaded again. */
struct patched_module {
    struct added_code code;
    const struct module *module;
    uintptr_t start;
    struct plan_header *plan; /* or NULL */
    uint64_t patterns_hash;
    uint32_t distance;       /* from the module to the added code, which the plan has been fixed up for */
    uint32_t changed_count;  /* of functions that differ from the file */
    const char *failure;     /* why nothing is patched, or NULL */
    uint32_t noted_serial;   /* of the image that has its report, or 0 */
    bool is_wanted;          /* by the current patterns, in a module that is still loaded */
    bool has_muted;          /* some of its hooks are turned off for good */
    _Atomic bool is_written; /* the program's code has its jumps */
    struct patched_module *next;
};
extern struct patched_module *_Atomic patched_modules OS_HIDDEN;

static OS_ALWAYS_INLINE struct patched_module *patched_module_at(uintptr_t address)
{
    struct patched_module *patched = LOAD_ACQUIRE(patched_modules);
    while (patched &&
           !(LOAD_ACQUIRE(patched->is_written) && address >= patched->start && address < patched->code.module_end))
        patched = patched->next;
    return patched;
}

/* The function that starts at `address`, or NULL. */
static OS_ALWAYS_INLINE struct planned_function *patched_function_at(const struct patched_module *patched,
                                                                     uintptr_t address)
{
    if (!patched)
        return NULL;
    struct planned_function *function = plan_functions(patched->plan);
    for (uint32_t count = patched->plan->function_count; count > 1; count -= count / 2)
        function += function[count / 2].hot.start <= address - patched->start ? count / 2 : 0;
    return function->hot.start == address - patched->start ? function : NULL;
}
