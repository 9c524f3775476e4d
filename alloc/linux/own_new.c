#include "alloc/linux/own_new.h"

#include <string.h>

#include "alloc/linux/extensions.h"
#include "alloc/linux/next.h"
#include "backtrace/linux/eh_frame.h"
#include "os/memory.h"
#include "os/patch.h"
#include "runtime/output/image.h"

enum { MAX_FUNCTIONS = 64, MAX_DEPTH = 6 };

/* A breadth-first search of the call graph. */
struct search {
    struct os_object home;
    uintptr_t functions[MAX_FUNCTIONS];
    size_t count;
};

static bool find_function(uintptr_t address, struct os_object *object, struct eh_function *function)
{
    return os_find_object(address, object) && eh_frame_find(object, address, function) && function->start == address;
}

static void add_function(struct search *search, uintptr_t address)
{
    struct os_object object;
    struct eh_function function;
    if (search->count == MAX_FUNCTIONS || os_is_own_address(address) || os_is_libc_address(address) ||
        !find_function(address, &object, &function))
        return;
    /* The C++ library would be reached by throwing bad_alloc, which calls malloc. */
    if (object.handle != search->home.handle && os_object_defines(&object, "__cxa_allocate_exception"))
        return;
    for (size_t i = 0; i < search->count; i++)
        if (search->functions[i] == address)
            return;
    search->functions[search->count++] = address;
}

static bool is_allocating_export(const char *name)
{
    return strstr(name, "alloc") || strstr(name, "memalign") || strncmp(name, "_Zn", 3) == 0;
}

/* Returns whether the call through `slot` allocates. If not, `callee` is the function that it calls, or is left alone.
 */
static bool slot_allocates(const struct os_object *object, uintptr_t slot, uintptr_t *callee)
{
    if (slot % sizeof slot != 0 || !os_object_holds(object, slot) || !os_is_readable(slot))
        return false;
    /* The loader may not have filled the slot in yet. */
    const char *name = os_import_at(object, slot);
    uintptr_t target = name ? os_first_definition(name) : *(const uintptr_t *)slot;
    /* A function pointer that is set later gets the benefit of the doubt. */
    if (name ? extensions_allocate_at(target) || (os_is_own_address(target) && is_allocating_export(name))
             : !target || os_is_own_address(target))
        return true;
    *callee = target;
    return false;
}

static bool calls_allocator(struct search *search, uintptr_t start)
{
    struct os_object object;
    struct eh_function function;
    struct code_bounds code;
    if (!find_function(start, &object, &function) || !os_find_code(start, &code))
        return false;
    for (uintptr_t address = start; address < function.end; address++) {
        struct code_branch branch = cpu_branch_at(&code, address);
        uintptr_t callee = 0;
        if (branch.slot && slot_allocates(&object, branch.slot, &callee))
            return true;
        if (callee)
            add_function(search, callee);
        if (!branch.slot && code_holds(&code, branch.target, 1))
            add_function(search, branch.target);
    }
    return false;
}

enum { MAX_BRANCHES = 32, MAX_STEPS = 2000 };

/* The places from which paths through one function start. */
struct paths {
    uintptr_t starts[MAX_BRANCHES];
    size_t count;
};

static bool add_path(struct paths *paths, uintptr_t start)
{
    for (size_t i = 0; i < paths->count; i++)
        if (paths->starts[i] == start)
            return true;
    if (!start || paths->count == MAX_BRANCHES)
        return false;
    paths->starts[paths->count++] = start;
    return true;
}

static bool never_returns(const char *name)
{
    return name && (strcmp(name, "__cxa_throw") == 0 || strcmp(name, "abort") == 0 || strstr(name, "__throw_") ||
                    strcmp(name, "__assert_fail") == 0 || strcmp(name, "_Unwind_Resume") == 0);
}

static bool always_allocates(uintptr_t start, size_t depth, size_t *steps);

/* Follows one path until it allocates or jumps. False if it may return first.
 * NOLINTNEXTLINE(misc-no-recursion) */
static bool follow_path(struct paths *paths, uintptr_t address, size_t depth, size_t *steps)
{
    struct os_object object;
    struct eh_function function;
    struct code_bounds code;
    if (!os_find_object(address, &object) || !os_find_code(address, &code))
        return false;
    if (!eh_frame_find(&object, address, &function))
        function.end = code.end;
    /* Only a call that never returns can be a function's last instruction. */
    while (address < function.end) {
        struct code_step step = cpu_step_at(&code, address);
        uintptr_t target = step.branch.slot ? 0 : step.branch.target;
        if (step.kind == STEP_UNKNOWN || ++*steps > MAX_STEPS)
            return false;
        if (step.branch.slot && (slot_allocates(&object, step.branch.slot, &target) ||
                                 never_returns(os_import_at(&object, step.branch.slot))))
            return true;
        if (step.kind == STEP_JUMP)
            return add_path(paths, target);
        if (step.kind == STEP_CONDITIONAL && !add_path(paths, target))
            return false;
        if (step.kind == STEP_CALL && target && always_allocates(target, depth + 1, steps))
            return true;
        address = step.next;
    }
    return true;
}

/* Whether every path through the function calls an allocator that we see, or throws.
 * NOLINTNEXTLINE(misc-no-recursion) */
static bool always_allocates(uintptr_t start, size_t depth, size_t *steps)
{
    struct paths paths = {{start}, 1};
    if (depth == MAX_DEPTH || os_is_own_address(start) || os_is_libc_address(start))
        return false;
    for (size_t i = 0; i < paths.count; i++)
        if (!follow_path(&paths, paths.starts[i], depth, steps))
            return false;
    return true;
}

void own_new_examine(uintptr_t function)
{
    struct search search = {.functions = {function}, .count = 1};
    struct eh_function extent;
    if (!find_function(function, &search.home, &extent))
        return;
    size_t steps = 0;
    if (!always_allocates(function, 0, &steps))
        image_note_condition(CONDITION_PARTIAL_NEW);
    for (size_t depth = 0, i = 0; depth < MAX_DEPTH; depth++)
        for (size_t level_end = search.count; i < level_end; i++)
            if (calls_allocator(&search, search.functions[i]))
                return;
    next_suspect_new(extent.start, extent.end);
}
