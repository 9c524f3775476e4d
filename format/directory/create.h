/* Creates the capture directory of a new recording, without harming any existing file. For the library and the command.
 * Any thread, inside a critical section; no allocation. */
#pragma once

#include "format/layout.h"
#include "os/error.h"

struct capture_directory {
    char folder[OS_PATH_SIZE];  /* absolute, with a closing slash */
    char capture[OS_PATH_SIZE]; /* absolute */
    char timeline_name[FILE_NAME_SIZE];
    struct error name_warning; /* why the name is not the one asked for, or empty */
    int manifest_fd;           /* holds FILE_LOCK_IN_USE for as long as it is open or mapped */
};

/* Makes the capture that goes with the path `timeline`, and writes the manifest into it. */
bool capture_directory_create(const char *timeline, struct manifest *manifest, struct capture_directory *directory,
                              struct error *error);

/* Removes the capture `name` in `folder`, unless it holds a file that is not ours. */
bool capture_directory_remove(int folder, const char *name);

bool capture_directory_is_capture(int folder);

/* The path of the timeline that goes beside the capture at the absolute path `capture`. It has the name that it was
 * given at the start, unless the capture has been renamed since. */
void capture_directory_timeline(const char *capture, const char *timeline_name, char *path, size_t capacity);

/* What to say, with the capture's path, if it is gone at the end. */
#define CAPTURE_GONE_MESSAGE                                                                                           \
    "no timeline was written, because %s is gone: it was deleted during the recording, or moved out of reach"
