/* This process's part in a capture folder, and the manifest that it shares with the others.
 * Only life.c changes it, under its lock. Any thread may read it. No allocation; needs a critical section. */
#pragma once

#include <limits.h>

#include "format/layout.h"
#include "os/error.h"
#include "settings/settings.h"

struct capture_link {
    struct manifest *manifest; /* never unmapped; NULL before the first recording */
    bool is_shared;            /* otherwise `manifest` is a copy of our own */
    char path[PATH_MAX];
};
extern struct capture_link capture OS_HIDDEN;

/* Starts a capture, with this process as its first. */
bool capture_create(const char *timeline, const struct settings *settings, struct error *error);

enum join_result { JOINED, JOIN_FAILED, JOIN_OTHER_OUTPUT };
enum join_result capture_join(const char *path, const struct settings *settings);

/* Gives the capture a new name while it is being written. */
bool capture_rename(const char *timeline, struct error *error);

/* Stops holding the capture as in use. */
void capture_leave(void);

/* Puts the capture's path in the environment, for the programs that this one starts. */
void capture_advertise(void);

/* Counts bytes against the size cap, or fails if they do not fit. `of_ring` of them count against the space that the
 * rings share, too. Signal-safe. */
bool capture_charge(uint64_t bytes, uint64_t of_ring);

/* True the first time that any of the capture's processes asks. Signal-safe. */
bool capture_may_announce_stop(void);

/* Whether this process, which has noted its end, is to export: the first does, and one of those that end last. */
bool capture_take_export(void);
