/* The executables and libraries that contain recorded addresses. Each is added when one of its addresses is first seen.
 * Any thread; memory from mmap only. Changes take a lock inside a critical section, so all of it is signal-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "os/file.h"
#include "os/loader.h"

enum { MODULE_BUILD_ID_CAPACITY = 64 };

/* What was at a module's path when it was noticed. */
struct module_file {
    bool is_gone; /* nothing, or another file; the rest is then zero */
    struct os_file_id id;
    uint64_t size, changed_ns;
    uint32_t path_namespace;
};

/* Lives for ever, and only dropped_ns and next_loaded change. */
struct module {
    struct os_object object;
    uint64_t noticed_ns;
    _Atomic uint64_t dropped_ns;          /* when it was found unloaded, or 0 */
    uint64_t file_size, file_modified_ns; /* zero if it has a build id */
    struct module_file file;
    bool is_program;
    uint32_t index;
    uint32_t build_id_size;
    uint8_t build_id[MODULE_BUILD_ID_CAPACITY];
    struct module *_Atomic next_loaded;
    char path[];
};

/* The journal has an entry for each module noticed and each one dropped, in order. */
struct module_change {
    const struct module *module;
    bool is_drop;
    const struct module_change *_Atomic next;
};

/* NULL if the address is in no module, or there is no memory to note it. */
const struct module *modules_notice(uintptr_t address);

/* The start of the list that next_loaded links. Takes no lock. */
const struct module *modules_first_loaded(void);
bool modules_is_loaded(const struct module *module);

/* Drops the modules that are no longer loaded, and tells whether there were any. */
bool modules_drop_unloaded(void);
/* Likewise, and also those in whose very place another build was loaded. No library may be unloaded meanwhile. */
bool modules_drop_replaced(void);

/* The entry after `previous`, the first one if that is NULL, or NULL if there is none yet. Takes no lock. */
const struct module_change *modules_next_change(const struct module_change *previous);

/* The module that held `address` at a time of CLOCK_MONOTONIC, or NULL. */
const struct module *modules_find_at(uintptr_t address, uint64_t time_ns);
