#include "runtime/lifecycle/requests.h"

#include <stdio.h>
#include <string.h>

#include "os/critical.h"
#include "os/memory.h"
#include "os/process.h"
#include "runtime/lifecycle/ending.h"
#include "runtime/lifecycle/lifecycle.h"
#include "runtime/lifecycle/recording.h"
#include "runtime/output/capture.h"
#include "runtime/output/capture_file.h"
#include "runtime/output/command.h"
#include "runtime/output/gauges.h"
#include "runtime/output/message.h"
#include "runtime/output/notes.h"
#include "runtime/patch/patches.h"
#include "settings/output_name.h"

static bool open_as_requested(const char *timeline)
{
    if (recording.opener == OPENED_UNNAMED) {
        if (capture_rename(timeline, &recording.error))
            recording.opener = OPENED_BY_REQUEST;
        else
            message_say("%s; still recording to %s", recording.error.text, capture.path);
        return true;
    }
    if (recording.opener == OPENED_BY_REQUEST)
        recording_end(END_CLOSED, 0);
    /* A bad setting is not the program's fault, and must not send it down its error path. */
    bool has_settings = settings_from_environment(&recording.settings, &recording.error);
    if (!has_settings || !capture_create(timeline, &recording.settings, &recording.error)) {
        if (has_settings || !settings_variable(RATE_VARIABLE))
            message_say("%s; not recording", recording.error.text);
        return !has_settings;
    }
    return recording_open_image(OPENED_BY_REQUEST, 0) && phase_change(PHASE_IDLE, PHASE_RECORDING);
}

static bool open_by_name(const char *name)
{
    if (recording.opener == OPENED_BY_ENVIRONMENT || recording.opener == OPENED_BY_ATTACH) {
        message_say("%s is being recorded already, and takes the place of %s", capture.path, name);
        return true;
    }
    char *timeline = os_map(OS_PATH_SIZE);
    if (!timeline)
        return false;
    bool is_open;
    if (output_name_resolve(name, os_program_name(), os_process_id(), timeline, &recording.error)) {
        is_open = open_as_requested(timeline);
    } else {
        message_say("not recording to %s: %s", name, recording.error.text);
        /* A program that names /dev/null gets what it asked for. */
        is_open = recording.opener == OPENED_UNNAMED || strcmp(name, "/dev/null") == 0;
    }
    os_unmap(timeline, OS_PATH_SIZE);
    return is_open;
}

bool request_open(const char *timeline)
{
    lifecycle_initialise(0);
    os_lock_critical(&recording.lock, LOCK_RECORDING);
    bool is_open = open_by_name(timeline);
    os_unlock_critical(&recording.lock);
    if (OS_HAS_COMMAND && recording.opener == OPENED_BY_REQUEST && recording.settings.traced[0])
        patches_start(recording.settings.traced);
    return is_open;
}

void request_close(void)
{
    lifecycle_initialise(0);
    os_lock_critical(&recording.lock, LOCK_RECORDING);
    if (recording.opener == OPENED_BY_REQUEST)
        recording_end(END_CLOSED, 0);
    os_unlock_critical(&recording.lock);
}

void request_name_process(const char *name)
{
    lifecycle_initialise(0);
    os_lock_critical(&recording.lock, LOCK_RECORDING);
    if (strncmp(recording.process_name, name, sizeof recording.process_name - 1) != 0) {
        snprintf(recording.process_name, sizeof recording.process_name, "%s", name);
        if (recording.opener != OPENED_BY_NOBODY)
            notes_write_name(0, notes_bounded_string(recording.process_name));
    }
    os_unlock_critical(&recording.lock);
}

bool request_snapshot(const char *name)
{
    lifecycle_initialise(0);
    os_critical_enter();
    recording_sync();
    gauges_read(NULL);
    if (recording.opener != OPENED_BY_NOBODY)
        capture_file_find_directory();
    bool is_taken = recording.opener != OPENED_BY_NOBODY && command_snapshot(capture.path, name);
    os_critical_leave();
    return is_taken;
}
