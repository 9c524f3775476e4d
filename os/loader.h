/* What the dynamic loader has loaded. Any thread; no allocation. Nothing here takes the loader's locks, so all of
 * it works inside the loader's own allocations, in dl_iterate_phdr callbacks and after any fork. */
#pragma once

#include <stddef.h>

#include "os/object.h"

/* Calls libc's _dl_find_object, which we interpose. The first call to it, or to the three below, uses dlsym. */
int os_next_find_object(void *address, void *result);
/* Likewise for dl_iterate_phdr, which does take a lock. */
int os_next_iterate_objects(void *visit, void *context);

/* Signal-safe. */
bool os_find_object(uintptr_t address, struct os_object *object);
bool os_is_loader_address(uintptr_t address);
bool os_is_libc_address(uintptr_t address);
/* False while the loader or a sanitizer calls us before libc has started. */
bool os_libc_has_started(void);

bool os_object_is_executable(const struct os_object *object);
/* Whether its file name contains this text. */
bool os_object_is_named(const struct os_object *object, const char *text);
bool os_object_defines(const struct os_object *object, const char *name);
/* The symbol whose address the loader puts in this word of the object, or NULL. */
const char *os_import_at(const struct os_object *object, uintptr_t slot);

/* Copies the build id and returns its length, or 0 if there is none. Signal-safe. */
size_t os_object_build_id(const struct os_object *object, uint8_t *id, size_t capacity);
/* The absolute path of the object's file, or failing that the loader's name for it. Returns false if it finds that the
 * file has been deleted; `is_thorough` makes it look, which is slower. Needs a critical section. */
bool os_object_path(const struct os_object *object, bool is_thorough, char *path, size_t capacity);
bool os_object_is_program(const struct os_object *object);
/* The loader's name for it, which is empty for the executable. */
const char *os_object_name(const struct os_object *object);
/* False for this library, the loader and the vDSO. */
bool os_object_is_patchable(const struct os_object *object);

/* This does take a lock of the loader's, so that no object is unloaded meanwhile. */
typedef void os_object_visitor(const struct os_object *object);
void os_iterate_objects(os_object_visitor *visit);

/* These present code that the loader does not know as _dl_find_object and dl_iterate_phdr would. Signal-safe. */
void os_describe_as_found(const struct os_object *object, void *result);
int os_describe_as_listed(const struct os_object *object, void *visit, void *context);

/* From now on this library's calls to libc go straight there, and not to a function of the same name in the program,
 * a sanitizer or another preloaded library. Those could report our accesses as races, trace them, allocate, or fake the
 * clock. For start-up, in a critical section. */
void os_bind_to_libc(void);

/* Whether the loader resolves this symbol to our definition. Only for use at start-up. */
bool os_symbol_binds_to_us(const char *name);

/* The address of the first definition in load order, or 0. Only for use at start-up. */
uintptr_t os_first_definition(const char *name);
/* Whether the file name of some loaded object contains this text. Only for use at start-up. */
bool os_any_object_is_named(const char *text);

/* Whether any plugin's reference to a function is bound directly to libc, as under RTLD_DEEPBIND. Needs a critical
 * section. Call the last two around dlclose, so that it cannot unmap what the search is reading. */
bool os_any_object_binds_to_libc(const char *name);
/* Visits each loaded object, under the same rules. During a dlclose it visits none. */
void os_visit_objects(void (*visit)(const struct os_object *object));
void os_unload_begin(void);
void os_unload_end(void);

/* The definition after ours, in its default version or in a given one of libc's; or NULL. These leave no message for
 * dlerror, and take the loader's lock. */
void *os_next_symbol(const char *name);
void *os_next_symbol_version(const char *name, const char *version);
/* The default version of the function of which `symbol` is some version. Before glibc 2.36, dlsym with RTLD_NEXT gives
 * the oldest. */
void *os_default_version(const char *name, void *symbol);

/* `attach` loads the library by a path that contains this, which is how the constructors know. The functions above then
 * answer as if the library had been preloaded. */
#define OS_ATTACH_PATH_MARK "/./././"
bool os_was_attached(void);
/* Makes the program's references to the functions that we interpose lead to us, or back to where they led before. False
 * if the system refused a change. It takes the loader's locks. One thread at a time, in a critical section. */
bool os_attached_rebind(bool is_to_us);
/* For the functions above. The first is 0 unless the library was attached, and its definition would come first. */
uintptr_t os_attached_own_definition(const char *name);
void *os_attached_next_symbol(const char *name);
