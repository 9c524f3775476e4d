#include "runtime/lifecycle/ending.h"

#include <string.h>

#include "os/assert.h"
#include "os/critical.h"
#include "os/process.h"
#include "runtime/lifecycle/exit_scan.h"
#include "runtime/lifecycle/lifecycle.h"
#include "runtime/lifecycle/recording.h"
#include "runtime/output/capture.h"
#include "runtime/output/capture_file.h"
#include "runtime/output/command.h"
#include "runtime/output/gauges.h"
#include "runtime/output/notes.h"
#include "runtime/trace/stream.h"

static void prepare_for_end(void)
{
    thread_visit_all(stream_sync);
    image.header->ended_before_parent = image.forked_from_pid && image.forked_from_pid == os_parent_process_id();
}

static void note_end(enum image_end kind, int status)
{
    prepare_for_end();
    image_file_note_end(kind, status);
}

static char timeline_name[FILE_NAME_SIZE];

static void export_timeline(void)
{
    command_export(capture.path, timeline_name, &recording.settings);
}

/* `from` is as for exit_scan_run. */
static void end_from(enum image_end kind, int status, struct cpu_frame from)
{
    OS_ASSERT(os_holds_lock(LOCK_RECORDING));
    OS_ASSERT(recording.opener != OPENED_BY_NOBODY);
    gauges_read(NULL);
    notes_check_module_files();
    bool scans = OS_HAS_COMMAND && recording.settings.scans_for_leaks;
    /* A scan needs the frees to be recorded still. `attach` has done its own by now. */
    if (kind == END_CLOSED && scans && recording.opener != OPENED_BY_ATTACH) {
        prepare_for_end();
        exit_scan_run(from, false);
    }
    if (kind == END_CLOSED)
        phase_change(PHASE_RECORDING, PHASE_IDLE);
    /* Record our end before checking the other processes: if two end together, one must see that it is the last. */
    note_end(kind, status);
    if (kind == END_EXIT && scans)
        exit_scan_run(from, true);
    bool may_export = recording.settings.exports && !(capture.manifest->flags & MANIFEST_SUPERVISED);
    if (may_export)
        capture_file_find_directory();
    bool exports = may_export && capture_take_export();
    memcpy(timeline_name, capture.manifest->timeline, sizeof timeline_name - 1);
    /* A process that does not export, or can only say how to, goes on recording to its last instruction. */
    if (kind == END_EXIT && (!exports || !OS_HAS_COMMAND)) {
        if (exports)
            export_timeline();
        return;
    }
    if (kind == END_EXIT) {
        phase_change(phase_now(), PHASE_EXPORTING);
        note_end(kind, status);
    }
    recording_drop();
    if (exports && kind == END_EXIT)
        os_run_ignoring_signals(export_timeline);
    else if (exports)
        export_timeline();
    phase_change(PHASE_EXPORTING, PHASE_IDLE);
}

static OS_NOINLINE void end_from_caller(enum image_end kind, int status)
{
    end_from(kind, status, CPU_CALLER_FRAME());
    SIGNAL_FENCE();
}

/* Saves the program's registers in this frame. The fence prevents a tail call, which would give the frame up. */
void recording_end(enum image_end kind, int status)
{
    __builtin_unwind_init();
    end_from_caller(kind, status);
    SIGNAL_FENCE();
}

static OS_NOINLINE void end_at_exit(int status)
{
    struct cpu_frame from = CPU_CALLER_FRAME();
    lifecycle_initialise(0);
    /* A vfork child has our memory, but it is not our process that ends. */
    if (os_in_critical_section() || recording.opener == OPENED_BY_NOBODY || !image_is_own())
        return;
    os_lock_critical(&recording.lock, LOCK_RECORDING);
    if (recording.opener != OPENED_BY_NOBODY)
        end_from(END_EXIT, OS_EXIT_STATUS(status), from);
    os_unlock_critical(&recording.lock);
}

/* Likewise. */
void recording_end_at_exit(int status)
{
    __builtin_unwind_init();
    end_at_exit(status);
    SIGNAL_FENCE();
}

void recording_expect_exit(bool is_expected)
{
    if (os_in_critical_section() || !image_is_own())
        return;
    os_lock_critical(&recording.lock, LOCK_RECORDING);
    if (recording.opener != OPENED_BY_NOBODY)
        note_end(is_expected ? END_EXIT : END_UNKNOWN, 0);
    os_unlock_critical(&recording.lock);
}

void recording_sync(void)
{
    if (image_is_own())
        prepare_for_end();
}
