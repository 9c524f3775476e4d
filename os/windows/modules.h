/* A copy of the loader's list of modules, which can be read without its lock. The loader tells us of each change.
 * Any thread; memory from os_map only. */
#pragma once

#include "os/object.h"

/* Lives for ever. os_object.handle points to it. */
struct win32_module {
    struct os_object object;
    struct win32_module *_Atomic next;
    bool is_program;
    bool is_system;     /* in the Windows folder */
    bool is_c_library;  /* msvcrt, UCRT or the like */
    bool started_first; /* its DllMain and constructors ran before ours */
    const char *name;   /* the last part of the path */
    char path[];
};
extern struct win32_module *_Atomic win32_modules;

/* The executable's name, without .exe. */
extern char win32_program_name[];

/* Whether the name starts with this text, in any letter case. `start` is in lower case. */
bool win32_module_name_starts(const struct win32_module *module, const char *start);

/* NULL if the address is in none. */
const struct win32_module *win32_module_at(uintptr_t address);

/* `on_load` gets each module that is loaded now, and each later one before its DllMain runs. `on_unload` may be NULL.
 * It runs before and after a module leaves the list, but not at exit. Both run under the loader's lock, as must this.
 */
struct win32_watcher {
    void (*on_load)(const struct win32_module *module);
    void (*on_unload)(bool has_left);
    struct win32_watcher *next;
};
void win32_watch_modules(struct win32_watcher *watcher);
