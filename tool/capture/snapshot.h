/* Copies a capture, which may be running, as one that is finished. */
#pragma once

#include "format/directory/create.h"
#include "tool/capture/capture.h"

/* `timeline` names the copy, as it would a recording. The caller closes claim->manifest_fd. */
bool snapshot_write(struct capture *capture, const char *timeline, struct capture_directory *directory,
                    struct error *error);
