#include "backtrace/modules.h"

#include <string.h>

#include "os/clock.h"
#include "os/file.h"
#include "os/lock.h"
#include "os/mapped_file.h"
#include "os/memory.h"

static struct os_lock lock;
static struct os_arena arena;
static struct module *_Atomic loaded;
static uint32_t module_count;
static struct module_change journal_head;
static struct module_change *journal_tail = &journal_head;

/* Both journal entries are allocated together, so that dropping a module cannot fail for lack of memory. */
struct module_storage {
    struct module_change noticed, dropped;
};

static struct module_storage *storage_of(struct module *module)
{
    return (struct module_storage *)module - 1;
}

static void append_change(struct module_change *change, const struct module *module, bool is_drop)
{
    change->module = module;
    change->is_drop = is_drop;
    STORE_RELEASE(journal_tail->next, change);
    journal_tail = change;
}

static bool is_same_object(const struct os_object *a, const struct os_object *b)
{
    return a->start == b->start && a->end == b->end && a->handle == b->handle && a->unwind_index == b->unwind_index;
}

/* The executable, the loader and libc were mapped together, so one reading does for all three. */
static uint32_t path_namespace_of(const struct module *module)
{
    static uint32_t at_start;
    uintptr_t start = module->object.start;
    if (!module->is_program && !os_is_libc_address(start) && !os_is_loader_address(start))
        return os_path_namespace();
    return at_start ? at_start : (at_start = os_path_namespace());
}

static void describe_file(struct module *module, bool may_exist)
{
    struct os_file_status status = {.kind = OS_FILE_MISSING};
    if (may_exist)
        status = os_file_status(OS_WORKING_FOLDER, module->path, OS_OPEN_THROUGH_LINK);
    if (status.kind == OS_FILE_MISSING) {
        module->file.is_gone = true;
        /* This matches no file, and tells it from others that had the same path. */
        module->file_modified_ns = module->build_id_size ? 0 : module->noticed_ns;
        return;
    }
    module->file = (struct module_file){.id = status.id,
                                        .size = status.size,
                                        .changed_ns = status.changed_ns,
                                        .path_namespace = path_namespace_of(module)};
    if (module->build_id_size == 0) {
        module->file_size = status.size;
        module->file_modified_ns = status.modified_ns;
    }
}

static struct module *add_module(const struct os_object *object)
{
    static char path[OS_PATH_SIZE + 128];
    uint8_t build_id[MODULE_BUILD_ID_CAPACITY];
    size_t build_id_size = os_object_build_id(object, build_id, sizeof build_id);
    /* Without a build id, a file that has replaced this one could not be told from it later. */
    bool may_exist = os_object_path(object, build_id_size == 0, path, sizeof path);
    size_t path_size = strlen(path) + 1;
    struct module_storage *storage = os_arena_take(&arena, sizeof *storage + sizeof(struct module) + path_size);
    if (!storage)
        return NULL;
    struct module *module = (struct module *)(storage + 1);
    module->object = *object;
    module->noticed_ns = os_monotonic_ns();
    module->index = module_count++;
    module->is_program = os_object_is_program(object);
    module->build_id_size = (uint32_t)build_id_size;
    memcpy(module->build_id, build_id, build_id_size);
    memcpy(module->path, path, path_size);
    describe_file(module, may_exist);
    append_change(&storage->noticed, module, false);
    module->next_loaded = loaded;
    loaded = module;
    return module;
}

static struct module *find_loaded(const struct os_object *object)
{
    struct module *module = loaded;
    while (module && !is_same_object(&module->object, object))
        module = module->next_loaded;
    return module;
}

const struct module *modules_notice(uintptr_t address)
{
    struct os_object object;
    if (!os_find_object(address, &object))
        return NULL;
    struct module *module = find_loaded(&object);
    if (module)
        return module;
    os_lock_critical(&lock, LOCK_MODULES);
    module = find_loaded(&object);
    if (!module)
        module = add_module(&object);
    os_unlock_critical(&lock);
    return module;
}

const struct module *modules_first_loaded(void)
{
    return loaded;
}

bool modules_is_loaded(const struct module *module)
{
    struct os_object current;
    return !module->dropped_ns && os_find_object(module->object.start, &current) &&
           is_same_object(&module->object, &current);
}

static bool is_same_build(const struct module *module)
{
    uint8_t id[MODULE_BUILD_ID_CAPACITY];
    return modules_is_loaded(module) && os_object_build_id(&module->object, id, sizeof id) == module->build_id_size &&
           memcmp(id, module->build_id, module->build_id_size) == 0;
}

static bool drop_unless(bool (*stays)(const struct module *))
{
    if (!loaded)
        return false;
    bool dropped_any = false;
    os_lock_critical(&lock, LOCK_MODULES);
    for (struct module *_Atomic *link = &loaded; *link;) {
        struct module *module = *link;
        if (stays(module)) {
            link = &module->next_loaded;
            continue;
        }
        *link = module->next_loaded;
        module->dropped_ns = os_monotonic_ns();
        append_change(&storage_of(module)->dropped, module, true);
        dropped_any = true;
    }
    os_unlock_critical(&lock);
    return dropped_any;
}

bool modules_drop_unloaded(void)
{
    return drop_unless(modules_is_loaded);
}

bool modules_drop_replaced(void)
{
    return drop_unless(is_same_build);
}

const struct module_change *modules_next_change(const struct module_change *previous)
{
    return LOAD_ACQUIRE((previous ? (struct module_change *)previous : &journal_head)->next);
}

const struct module *modules_find_at(uintptr_t address, uint64_t time_ns)
{
    for (const struct module_change *change = modules_next_change(NULL); change; change = modules_next_change(change)) {
        const struct module *module = change->module;
        uint64_t dropped_ns = module->dropped_ns;
        if (address >= module->object.start && address < module->object.end && module->noticed_ns <= time_ns &&
            (dropped_ns == 0 || time_ns < dropped_ns))
            return module;
    }
    return NULL;
}
