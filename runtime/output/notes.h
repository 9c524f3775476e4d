/* The blocks that are about the process rather than a thread's events: modules, names, launches and changes by `ctl`.
 * Any thread; no allocation; signal-safe. */
#pragma once

#include "format/record.h"

/* Writes the module changes that the file does not have yet. Call it between noticing an address and recording it. */
void notes_sync_modules(void);

/* Writes the loaded modules in which no address was recorded, so that `check` knows their functions too. Call it at
 * exit and before any are unloaded. Not signal-safe. */
void notes_write_idle_modules(void);

/* Copies the modules whose files have been deleted or replaced. Call it before any are unloaded, and at the end. */
void notes_check_module_files(void);
/* The same, at most once a second, for a process that may be killed. */
void notes_poll_module_files(void);

struct module;
/* A descriptor of the capture's copy of a module's file, or -1. Needs a critical section. */
int notes_open_module_copy(const struct module *module);

/* Writes what `ctl` has changed, if anything. Call it before acting on a new epoch, while recording. */
void notes_sync_control(void);

/* Stream 0 is the process. */
void notes_write_name(uint32_t stream, struct text name);

/* Writes what tells a launched program from the others of its name. Needs a critical section. */
void notes_write_arguments(void);

void notes_write_launch(uint32_t pid, const char *path, uint64_t time_ns, bool failed);

/* At most MAX_TEXT_LENGTH of a text, with any cut counted. NULL is empty. */
struct text notes_bounded_text(const char *data, size_t length);
struct text notes_bounded_string(const char *string);
