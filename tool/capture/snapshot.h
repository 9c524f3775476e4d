/* Copies a capture, which may still be growing, to a new and finished capture. */
#pragma once

#include "format/directory/create.h"
#include "tool/capture/capture.h"

/* `timeline` is the copy's output name, as for a recording. The caller closes directory->manifest_fd. */
bool snapshot_write(struct capture *capture, const char *timeline, struct capture_directory *directory,
                    struct error *error);
