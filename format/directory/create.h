/* Takes a name for a new recording without harming what is there.
 * Any thread, inside a quiet section; no allocation. */
#pragma once

#include <limits.h>

#include "format/layout.h"
#include "os/error.h"

struct claim {
    char folder[PATH_MAX];  /* absolute, with a closing slash */
    char capture[PATH_MAX]; /* absolute */
    char timeline_name[FILE_NAME_SIZE];
    struct problem detour; /* why the name is not the one asked for, or empty */
    int manifest_fd;       /* marks the capture as in use for as long as it, or a view of it, is open */
};

/* Makes the capture that goes with the path `timeline`, and writes the manifest into it. */
bool claim_recording(const char *timeline, struct manifest *manifest, struct claim *claim, struct problem *problem);

/* Removes the capture `name` in `folder`, unless it holds a file that is not ours. */
bool claim_remove_capture(int folder, const char *name);
