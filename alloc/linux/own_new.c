#include "alloc/linux/own_new.h"

#include <string.h>

#include "alloc/extensions.h"
#include "alloc/next.h"
#include "backtrace/linux/eh_frame.h"
#include "os/memory.h"
#include "os/patch.h"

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

/* Returns whether the call through `slot` allocates. If not, the search goes on in the function that it calls. */
static bool follow_slot(struct search *search, const struct os_object *object, uintptr_t slot)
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
    add_function(search, target);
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
        if (branch.slot && follow_slot(search, &object, branch.slot))
            return true;
        if (!branch.slot && code_holds(&code, branch.target, 1))
            add_function(search, branch.target);
    }
    return false;
}

void own_new_examine(uintptr_t function)
{
    struct search search = {.functions = {function}, .count = 1};
    struct eh_function extent;
    if (!find_function(function, &search.home, &extent))
        return;
    for (size_t depth = 0, i = 0; depth < MAX_DEPTH; depth++)
        for (size_t level_end = search.count; i < level_end; i++)
            if (calls_allocator(&search, search.functions[i]))
                return;
    next_suspect_new(extent.start, extent.end);
}
