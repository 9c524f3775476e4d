/* Runs the spall-alloc command, for the work that needs more than libc.
 * Any thread, inside a critical section; no allocation. */
#pragma once

#include "settings/settings.h"

/* arguments[0] is filled in. The descriptors are as for os_run_program. True if the command ran and succeeded. */
bool command_run(char *arguments[], const int descriptors[3]);

/* Runs it on a module's file, whose path goes into `*file`, one of the arguments. Returns a descriptor of what it
 * wrote, and the size of that; or -1. */
struct module;
int command_ask_about(const struct module *module, char *arguments[], char **file, size_t *size);

/* Writes the timeline beside the capture, or else prints the command that will. */
void command_export(const char *capture_path, const char *timeline_name, const struct settings *settings);

/* Says why, if it fails. */
bool command_snapshot(const char *capture_path, const char *name);
