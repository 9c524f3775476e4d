#include "runtime/lifecycle/attachment.h"

#include <errno.h>

#include "os/file.h"
#include "runtime/lifecycle/ending.h"
#include "runtime/lifecycle/recording.h"
#include "runtime/output/capture.h"
#include "runtime/output/capture_file.h"
#include "runtime/output/phase.h"

static bool is_still_attached(void)
{
    capture_file_find_directory();
    return capture_is_attached();
}

static bool make_way(struct error *error)
{
    if (recording.opener == OPENED_BY_ATTACH && !is_still_attached())
        recording_end(END_CLOSED, 0);
    if (recording.opener != OPENED_BY_NOBODY)
        return error_set(error,
                         "it is being recorded already, to %.600s; `spall-alloc ctl` can take a snapshot of that",
                         capture.path);
    return phase_now() == PHASE_IDLE || error_set(error, "it is starting or exiting");
}

bool attachment_make_way(struct error *error)
{
    os_lock(&recording.lock, LOCK_RECORDING);
    bool is_free = make_way(error);
    os_unlock(&recording.lock);
    return is_free;
}

static bool open_recording(const char *capture_path, const struct settings *settings, struct error *error)
{
    recording.settings = *settings;
    if (settings->has_seed)
        recording.seed = settings->seed;
    if (capture_join(capture_path, &recording.settings) != JOINED)
        return error_set(error, "it cannot open %.600s: %s", capture_path, os_error_text(errno));
    if (!recording_open_image(OPENED_BY_ATTACH, 0))
        return error_set(error, "%s", recording.error.text);
    return phase_change(PHASE_IDLE, PHASE_RECORDING);
}

bool attachment_open(const char *capture_path, const struct settings *settings, struct error *error)
{
    os_lock(&recording.lock, LOCK_RECORDING);
    bool is_open = make_way(error) && open_recording(capture_path, settings, error);
    os_unlock(&recording.lock);
    return is_open;
}

bool attachment_close(void)
{
    os_lock(&recording.lock, LOCK_RECORDING);
    if (recording.opener == OPENED_BY_ATTACH)
        recording_end(END_CLOSED, 0);
    bool is_closed = recording.opener == OPENED_BY_NOBODY;
    os_unlock(&recording.lock);
    return is_closed;
}
