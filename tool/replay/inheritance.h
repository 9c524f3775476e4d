/* Passes blocks from a process to its heirs (see tool/capture/heirs.h). A block is in the table of one process at a
 * time, so it is counted once. It moves to the heir when the parent frees it or ends, and is live until both have let
 * go of it. */
#pragma once

#include "tool/replay/replay_thread.h"

static inline bool inheritance_covers(const struct process_replay *shared, uint64_t id)
{
    return id <= shared->process->ancestry.note.last_inherited_id;
}

/* `by` has freed `sample`, which was just taken from the table of a process that has heirs. */
void inheritance_release(struct process_replay *shared, uint64_t id, struct sample *sample, struct recorded_thread *by,
                         uint64_t time_ns);
/* `by` has freed an inherited block that an ancestor still holds. Returns whether that free will count. */
bool inheritance_note_free(struct process_replay *shared, uint64_t id, struct recorded_thread *by, uint64_t time_ns);
/* The process will free nothing more: passes on each block that has an heir. */
void inheritance_leave(struct process_replay *shared, uint64_t time_ns);

/* Whether an inherited block in a ring's live list is to be added as the process's own, because the ring has dropped
 * the image that allocated it. */
bool inheritance_adopts(struct process_replay *shared, uint64_t id);
/* Call after reading a ring's live list. Inherited blocks that are not in it were freed in the dropped segments. */
void inheritance_drop_unlisted(struct process_replay *shared);
