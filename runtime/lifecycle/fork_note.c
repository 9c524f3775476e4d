#include "runtime/lifecycle/fork_note.h"

#include "runtime/output/image_file.h"
#include "runtime/trace/thread.h"

static uint64_t last_ticks;

static void find_last_record(struct thread *thread)
{
    if (thread->serial == image.serial && thread->samples->encoder.ticks > last_ticks)
        last_ticks = thread->samples->encoder.ticks;
}

/* _Fork and clone run no handler, so the time of the fork is not known. The child's copy of the threads' states shows
 * how far the parent had got. */
struct fork_note fork_note_make(void)
{
    last_ticks = 0;
    thread_visit_all(find_last_record);
    image.last_inherited_id = image.sample_ids;
    image.forked_from_pid = image.pid;
    return (struct fork_note){.parent_start_ns = image.start_ns,
                              .parent_ticks = last_ticks,
                              .last_inherited_id = image.last_inherited_id,
                              .parent_pid = image.pid};
}

void fork_note_write(const struct fork_note *note)
{
    image_file_append(image.serial, &(struct block_header){.kind = BLOCK_FORK}, note, sizeof *note);
}
