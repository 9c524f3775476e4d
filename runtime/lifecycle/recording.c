#include "runtime/lifecycle/recording.h"
#include "os/thread_usage.h"

#include <string.h>

#include "format/checksum.h"
#include "os/assert.h"
#include "os/process.h"
#include "runtime/output/capture.h"
#include "runtime/output/gauges.h"
#include "runtime/output/message.h"
#include "runtime/output/notes.h"
#include "runtime/output/phase.h"
#include "runtime/output/ring.h"
#include "runtime/patch/patches.h"
#include "runtime/trace/filters.h"
#include "runtime/trace/mute.h"
#include "runtime/trace/stream.h"

struct recording recording;

static bool is_preloaded(void)
{
    const char *preloads = os_variable("LD_PRELOAD");
    return preloads && strstr(preloads, "libspall-alloc");
}

bool recording_is_inherited(void)
{
    return is_preloaded() && os_variable(CAPTURE_VARIABLE);
}

void recording_close_image(void)
{
    OS_ASSERT(os_holds_lock(LOCK_RECORDING));
    thread_visit_all(stream_detach);
    gauges_close();
    ring_close();
    image_file_close();
}

void recording_drop(void)
{
    recording_close_image();
    capture_leave();
    recording.opener = OPENED_BY_NOBODY;
}

bool recording_open_image(enum opener by, uint32_t flags)
{
    OS_ASSERT(os_holds_lock(LOCK_RECORDING));
    OS_ASSERT(phase_now() != PHASE_RECORDING);
    flags |= by == OPENED_BY_ATTACH ? IMAGE_ATTACHED : is_preloaded() ? IMAGE_PRELOADED : 0;
    if (!image_file_open(&recording.settings, recording.seed, flags, &recording.error) ||
        !ring_open(&recording.error)) {
        capture.manifest->unrecorded_images++;
        if (capture_may_announce_stop())
            message_say("not recording %s: %s", os_program_name(), recording.error.text);
        recording_drop();
        return false;
    }
    recording.opener = by;
    recording.sampling_seed = checksum(&image.ordinal, sizeof image.ordinal, recording.seed);
    if (recording.process_name[0])
        notes_write_name(0, notes_bounded_string(recording.process_name));
    filters_start(&recording.settings.filter, recording.settings.never_muted);
    mute_write_notes();
    if (OS_HAS_FORK && (flags & IMAGE_FORKED))
        patches_inherit();
    else if (image.ordinal > 0)
        notes_write_arguments();
    notes_sync_control();
    os_thread_usage_open(recording.settings.reads_usage);
    gauges_open(recording.settings.reads_gauges);
    return true;
}
