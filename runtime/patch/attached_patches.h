/* --trace under `attach`. Other threads are running, so the library only lists the changes to the program's code.
 * One thread at a time, in a critical section; memory from mmap only. The first two take the loader's locks. */
#pragma once

#include <stdbool.h>

#include "format/code_change.h"

/* Lists the patches for the modules that are loaded now. The library patches later ones itself. False if there is no
 * memory. While recording; `patterns` must stay valid. */
bool attached_patches_begin(const char *patterns, struct code_changes *changes);

/* Stops patching, and lists the removal of every patch that is still in the code. */
bool attached_patches_end(struct code_changes *changes);

/* Between recordings. A function that lost its patch to --mute can be patched anew, so it is no longer muted. */
void attached_patches_forget_muting(void);
