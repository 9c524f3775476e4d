#include "os/windows/modules.h"

#include <stdio.h>
#include <string.h>

#include "os/critical.h"
#include "os/memory.h"
#include "os/windows/pe.h"

/* The start of the loader's entry for a module, and of its lists. winternl.h leaves these fields unnamed. */
struct loader_entry {
    LIST_ENTRY by_load, by_address, by_start;
    uintptr_t base, entry_point;
    ULONG size;
    UNICODE_STRING path;
};
struct loader_lists {
    uintptr_t unused[2];
    LIST_ENTRY by_load, by_address, by_start;
};

enum { NOTIFY_LOADED = 1 };
struct notification {
    ULONG flags;
    const UNICODE_STRING *path, *name;
    uintptr_t base;
};
typedef void notified(ULONG reason, const struct notification *data, void *context);
typedef NTSTATUS subscriber(ULONG flags, notified *function, void *context, void **cookie);

struct win32_module *_Atomic win32_modules;
char win32_program_name[MAX_PATH];

static struct win32_watcher *watchers;
static char system_folder[MAX_PATH];

static bool starts_in_any_case(const char *text, const char *start)
{
    for (; *start; text++, start++)
        if (*text != *start && !((*text ^ *start) == 'a' - 'A' && (unsigned)((*text | ('a' - 'A')) - 'a') < 26))
            return false;
    return true;
}

bool win32_module_name_starts(const struct win32_module *module, const char *start)
{
    return starts_in_any_case(module->name, start);
}

const struct win32_module *win32_module_at(uintptr_t address)
{
    const struct win32_module *module = LOAD_ACQUIRE(win32_modules);
    while (module && !os_object_holds(&module->object, address))
        module = LOAD_ACQUIRE(module->next);
    return module;
}

/* The link that leads to the module, or else the one at the end of the list. */
static struct win32_module *_Atomic *link_to(uintptr_t base)
{
    struct win32_module *_Atomic *link = &win32_modules;
    while (*link && (*link)->object.start != base)
        link = &(*link)->next;
    return link;
}

static struct win32_module *add(uintptr_t base, const UNICODE_STRING *wide_path)
{
    static struct os_arena arena;
    size_t path_size = (size_t)wide_path->Length / 2 * 3 + 1;
    struct win32_module *_Atomic *link = link_to(base);
    struct win32_module *module = *link ? NULL : os_arena_take(&arena, sizeof *module + path_size);
    if (!module)
        return NULL;
    module->object = (struct os_object){base, base + pe_headers(base)->OptionalHeader.SizeOfImage, base,
                                        pe_table(base, IMAGE_DIRECTORY_ENTRY_EXCEPTION).start, module};
    win32_to_path(wide_path->Buffer, wide_path->Length / 2, module->path, path_size);
    const char *slash = strrchr(module->path, '/');
    module->name = slash ? slash + 1 : module->path;
    module->is_program = base == (uintptr_t)GetModuleHandleW(NULL);
    module->is_system = !module->is_program && starts_in_any_case(module->path, system_folder);
    module->is_c_library = win32_module_name_starts(module, "msvcr") || win32_module_name_starts(module, "ucrtbase");
    *link = module;
    return module;
}

static void tell_of_unload(bool has_left)
{
    for (const struct win32_watcher *watcher = watchers; watcher; watcher = watcher->next)
        if (watcher->on_unload)
            watcher->on_unload(has_left);
}

static void on_change(ULONG reason, const struct notification *data, void *context)
{
    (void)context;
    struct win32_module *_Atomic *link = link_to(data->base);
    if (reason == NOTIFY_LOADED) {
        os_critical_enter();
        const struct win32_module *module = add(data->base, data->path);
        for (const struct win32_watcher *watcher = watchers; module && watcher; watcher = watcher->next)
            watcher->on_load(module);
        os_critical_leave();
    } else if (*link && !win32_is_exiting()) {
        tell_of_unload(false);
        *link = (*link)->next;
        tell_of_unload(true);
    }
}

void win32_watch_modules(struct win32_watcher *watcher)
{
    os_critical_enter();
    watcher->next = watchers;
    watchers = watcher;
    for (const struct win32_module *module = win32_modules; module; module = module->next)
        watcher->on_load(module);
    os_critical_leave();
}

static void copy_list(const struct loader_lists *lists)
{
    for (const LIST_ENTRY *link = lists->by_load.Flink; link != &lists->by_load; link = link->Flink) {
        const struct loader_entry *entry = CONTAINING_RECORD(link, struct loader_entry, by_load);
        add(entry->base, &entry->path);
    }
    for (const LIST_ENTRY *link = lists->by_start.Flink; link != &lists->by_start; link = link->Flink) {
        const struct loader_entry *entry = CONTAINING_RECORD(link, struct loader_entry, by_start);
        struct win32_module *module = *link_to(entry->base);
        if (os_is_own_address(entry->base))
            break;
        if (module && entry->entry_point)
            module->started_first = true;
    }
}

static void name_program(const struct win32_module *program)
{
    size_t length = strlen(program->name), suffix = strlen(".exe");
    if (length > suffix && starts_in_any_case(program->name + length - suffix, ".exe"))
        length -= suffix;
    snprintf(win32_program_name, sizeof win32_program_name, "%.*s", (int)length, program->name);
}

/* Before the other constructors. The library must never be unloaded, since other modules come to point into it. */
__attribute__((constructor(101))) static void start_watching(void)
{
    os_critical_enter();
    HMODULE own;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS,
                       (const void *)os_own_first_byte, &own);
    wchar_t folder[MAX_PATH] = L"";
    folder[GetSystemWindowsDirectoryW(folder, MAX_PATH / 4)] = '\\';
    win32_to_path(folder, -1, system_folder, sizeof system_folder);
    copy_list((const void *)win32_thread_block()->ProcessEnvironmentBlock->Ldr);
    if (win32_modules)
        name_program(win32_modules);
    subscriber *subscribe = win32_find_function(L"ntdll.dll", "LdrRegisterDllNotification");
    subscribe(0, on_change, NULL, &(void *){NULL});
    os_critical_leave();
}
