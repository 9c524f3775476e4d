#include "runtime/patch/plan_loading.h"

#include <string.h>
#include <unistd.h>

#include "format/checksum.h"
#include "os/code_memory.h"
#include "os/memory.h"
#include "os/patch.h"
#include "runtime/output/command.h"
#include "runtime/patch/stub.h"

static size_t size_of(struct plan_header *plan)
{
    return (size_t)(plan_code(plan) + plan->code_size - (uint8_t *)plan);
}

struct plan_header *plan_fetch(const struct module *module, const char *patterns, const char *program)
{
    const struct module *own = modules_notice((uintptr_t)plan_fetch);
    char *arguments[] = {NULL,
                         "plan",
                         "--",
                         NULL,
                         (char *)patterns,
                         (char *)module->path,
                         program ? (char *)program : "",
                         own ? (char *)own->path : "",
                         stub_has_shadow_stack() ? "1" : "0",
                         NULL};
    size_t size = 0;
    int fd = command_ask_about(module, arguments, &arguments[3], &size);
    struct plan_header *plan = size >= sizeof *plan ? os_map(size) : NULL;
    bool is_whole = plan && os_read_at(fd, plan, size, 0) == size && plan->magic == PLAN_MAGIC && size_of(plan) == size;
    if (fd >= 0)
        close(fd);
    if (!is_whole)
        os_unmap(plan, size);
    return is_whole ? plan : NULL;
}

static void add_to_field(uint8_t *field, uint32_t amount)
{
    uint32_t value;
    memcpy(&value, field, sizeof value);
    value += amount;
    memcpy(field, &value, sizeof value);
}

static bool is_readable_code(uintptr_t start, size_t size, struct code_bounds *last)
{
    return code_holds(last, start, size) || (os_find_code(start, last) && code_holds(last, start, size));
}

/* The file may have been replaced, and a debugger or the loader may have changed the code. */
static bool is_as_planned(const struct patched_module *patched, const struct planned_function *function,
                          struct code_bounds *code)
{
    const uint8_t *start = (const uint8_t *)patched->start;
    size_t size = function->hot.end - function->hot.start;
    if (!is_readable_code(patched->start + function->hot.start, size, code) ||
        (uint32_t)checksum(start + function->hot.start, size, 0) != function->checksum)
        return false;
    const struct planned_write *write = plan_writes(patched->plan) + function->first_write;
    for (const struct planned_write *after = write + function->write_count; write < after; write++)
        if (!is_readable_code(patched->start + write->offset, write->size, code) ||
            memcmp(start + write->offset, write->old_bytes, write->size) != 0)
            return false;
    return true;
}

static void fix_up(struct patched_module *patched, uint8_t *code)
{
    struct plan_header *plan = patched->plan;
    uint32_t distance = (uint32_t)((uintptr_t)code - patched->start);
    for (uint32_t i = 0; i < plan->fixup_count; i++)
        add_to_field(code + plan_fixups(plan)[i], -distance);
    for (uint32_t i = 0; i < plan->write_count; i++)
        if (plan_writes(plan)[i].size == JUMP_SIZE)
            add_to_field(plan_writes(plan)[i].new_bytes + 1, distance - patched->distance);
    patched->distance = distance;
}

void plan_load(struct patched_module *patched)
{
    struct plan_header *plan = patched->plan;
    const struct os_object *object = &patched->module->object;
    struct code_bounds bounds = {0};
    patched->changed_count = 0;
    for (struct planned_function *each = plan_functions(plan); each < plan_functions(plan) + plan->function_count;
         each++) {
        each->is_usable = is_as_planned(patched, each, &bounds);
        patched->changed_count += each->is_selected && !each->is_usable;
    }
    uint8_t *code = os_map_near(object->start, object->end, plan->code_size);
    if (!code) {
        patched->failure = "there is no free memory near it";
        return;
    }
    uintptr_t start = (uintptr_t)code, end = start + plan->code_size, stub = stub_prepare();
    memcpy(code, plan_code(plan), plan->code_size);
    memcpy(code, &stub, sizeof stub);
    fix_up(patched, code);
    if (!os_protect_code(start, end, false)) {
        patched->failure = "the system does not let this process add code";
        os_unmap(code, plan->code_size);
        return;
    }
    patched->code.trampolines = (struct os_object){start, end, start, code + plan->unwind_index, object->handle};
    patched->code.island_index = code + plan->island_index;
    patched->code.module_start = object->start;
    patched->code.module_end = object->end;
    patched->code.is_mapped = true;
    /* Only a library can be loaded again. */
    if (patched->module->is_program)
        os_remap(plan, size_of(plan), (size_t)((char *)plan_fixups(plan) - (char *)plan));
}

void plan_unload(struct patched_module *patched)
{
    patched->is_written = patched->has_muted = false;
    if (atomic_exchange(&patched->code.is_mapped, false))
        os_unmap((void *)patched->code.trampolines.start, patched->plan->code_size);
}
