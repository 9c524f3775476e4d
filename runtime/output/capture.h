/* This process's link to its capture directory, and the manifest that it shares with the other processes.
 * Any thread may read it; changes need recording.lock. No allocation; needs a critical section. */
#pragma once

#include "format/layout.h"
#include "os/error.h"
#include "settings/settings.h"

struct capture_link {
    struct manifest *manifest; /* never unmapped; NULL before the first recording */
    bool is_shared;            /* otherwise `manifest` is a copy of our own */
    char path[OS_PATH_SIZE];
};
extern struct capture_link capture OS_HIDDEN;

/* Starts a capture, with this process as its first. */
bool capture_create(const char *timeline, const struct settings *settings, struct error *error);

enum join_result { JOINED, JOIN_FAILED, JOIN_OTHER_OUTPUT };
enum join_result capture_join(const char *path, const struct settings *settings);

/* Gives the capture a new name while it is being written. */
bool capture_rename(const char *timeline, struct error *error);

/* Updates `path` if somebody has moved or renamed the capture. For capture_file.c, under its lock. */
void capture_follow_move(char scratch[OS_PATH_SIZE]);

/* Releases this process's file lock on the capture. */
void capture_leave(void);

/* Whether the `attach` that made the capture still runs. Call capture_follow_move first. */
bool capture_is_attached(void);

/* Puts the capture's path in the environment, for the programs that this one starts. */
void capture_put_in_environment(void);

/* Counts bytes against the size limit, and `of_ring` of them against the ring's budget too. False if they do not fit.
 * Signal-safe. */
bool capture_charge(uint64_t bytes, uint64_t of_ring);

/* True the first time that any of the capture's processes asks. Signal-safe. */
bool capture_may_announce_stop(void);

/* Whether this process, which has recorded its end, should export. The first process does, and so does the last one. */
bool capture_take_export(void);
