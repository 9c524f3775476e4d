/* --trace: keeps a plan for each loaded module that the patterns select.
 * Any thread, while recording; memory from mmap only. Each function takes locks, and the first three the loader's too.
 */
#pragma once

#include "os/lock.h"
#include "runtime/patch/patch_writing.h"

/* Guards changes to patched_modules and its entries. */
extern struct os_lock patches_lock OS_HIDDEN;

/* Plans for the modules that are loaded now, and changes none of their code: `attach` does that. `patterns` must
 * stay valid. */
void patches_prepare(const char *patterns);

/* Prepares and writes, for a recording that starts in the program itself. */
void patches_start(const char *patterns);

/* Patches the library that holds `address`, whose code has not run yet, if patches_follow_loads is set. */
void patches_add_module(uintptr_t address);

/* Call when a module has been dropped. */
void patches_forget_unloaded(void);

/* Writes the reports that the image lacks, such as that of a failure of patches_write. */
void patches_write_notes(void);

/* Call in a forked child that has opened its image. */
void patches_inherit(void);
