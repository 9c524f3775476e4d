/* Copies a module's file into the capture if the command may not find it afterwards.
 * Any thread, holding LOCK_NOTES; no allocation; signal-safe. */
#pragma once

#include "backtrace/modules.h"
#include "format/layout.h"

/* For a module that has just been noticed. Its file may be gone already, be in a container, or be temporary. */
void binary_copy_if_at_risk(const struct module *module, const struct module_note *note);

/* For a module that is about to go. Its file may have been deleted or replaced since it was noticed. */
void binary_copy_if_gone(const struct module *module, const struct module_note *note);

/* A descriptor for reading the copy, or -1. It needs only a critical section. */
int binary_copy_open(const struct module *module, const struct module_note *note);
