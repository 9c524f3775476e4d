/* Puts the jumps of --trace into the program's code, and takes them out again. The trampolines stay, since a thread may
 * be in one. No allocation; signal-safe. */
#pragma once

#include "runtime/patch/patched_module.h"

/* These two take no lock. No other thread may be running the module's code.
 * They are false if the system does not let code be changed. */
bool patches_write_module(struct patched_module *patched, bool is_wanted);
bool patches_write(bool is_wanted);
/* Set by the second: libraries are to be patched as they load. */
extern _Atomic bool patches_follow_loads OS_HIDDEN;

/* For --mute, while other threads run: turns off the hook whose operands these are, and restores what it safely can of
 * the function. Any thread. */
void patches_mute(uintptr_t function, const struct hook_operands *operands);
extern _Atomic bool patches_cannot_mute OS_HIDDEN;
