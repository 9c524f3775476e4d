#include "runtime/lifecycle/lifecycle.h"

#include "format/checksum.h"
#include "os/loader.h"
#include "os/process.h"
#include "runtime/lifecycle/fork_note.h"
#include "runtime/lifecycle/recording.h"
#include "runtime/output/capture.h"
#include "runtime/output/message.h"
#include "runtime/patch/patch_writing.h"
#include "settings/output_name.h"
#include "settings/quantity.h"

/* Survives a fork, which resets the phase. */
static bool has_started;

static bool is_followed(void)
{
    /* Once `attach` has begun to leave, nobody would end a new child's recording. */
    if (recording.opener == OPENED_BY_ATTACH && capture.manifest->first_end_ns)
        return false;
    return !(capture.manifest->flags & MANIFEST_FIRST_ONLY) || capture.manifest->first_pid == os_process_id();
}

static bool create_named_by_pattern(void)
{
    static char timeline[OS_PATH_SIZE];
    struct error cause;
    if (!output_name_expand(recording.settings.output, os_program_name(), os_process_id(), timeline, &cause))
        return error_set(&recording.error, "bad " OUTPUT_VARIABLE " '%.200s': %.400s", recording.settings.output,
                         cause.text);
    return capture_create(timeline, &recording.settings, &recording.error);
}

static void start_from_environment(const char *inherited)
{
    bool has_settings = settings_from_environment(&recording.settings, &recording.error);
    enum join_result joined =
        has_settings && inherited ? capture_join(inherited, &recording.settings) : JOIN_OTHER_OUTPUT;
    /* No message: the parent has recorded this launch, so the capture gets a warning. */
    if (joined == JOIN_FAILED)
        return;
    if (!has_settings || (joined == JOIN_OTHER_OUTPUT && !create_named_by_pattern()))
        message_say("%s; not recording", recording.error.text);
    else if (!is_followed())
        capture_leave();
    else
        recording_open_image(joined == JOINED || recording.settings.output[0] ? OPENED_BY_ENVIRONMENT : OPENED_UNNAMED,
                             0);
}

static void start_image(void)
{
    os_bind_to_libc();
    /* A process that was attached to did not ask for our messages, and its variables were not meant for us. */
    if (!os_was_attached())
        message_note_destination();
    const char *given_seed = settings_variable("SPALL_ALLOC_SEED");
    if (!given_seed || !parse_whole_number(given_seed, &recording.seed, &recording.error))
        recording.seed = os_random_seed();
    recording.sampling_seed = recording.seed;
    if (!os_symbol_binds_to_us("malloc"))
        image_note_condition(CONDITION_MALLOC_SHADOWED);
    if (!os_symbol_binds_to_us("__cyg_profile_func_enter"))
        image_note_condition(os_symbol_binds_to_us("gnu_get_libc_version") ? CONDITION_OWN_HOOKS
                                                                           : CONDITION_HOOKS_SHADOWED);
    const char *inherited = settings_variable(CAPTURE_VARIABLE);
    if (os_was_attached() || (!inherited && !settings_variable(RATE_VARIABLE) && !settings_variable(OUTPUT_VARIABLE)))
        return;
    os_lock_critical(&recording.lock, LOCK_RECORDING);
    start_from_environment(inherited);
    os_unlock_critical(&recording.lock);
}

static void continue_in_child(void)
{
    os_lock_critical(&recording.lock, LOCK_RECORDING);
    uint32_t pid = os_process_id();
    recording.sampling_seed = checksum(&pid, sizeof pid, recording.sampling_seed);
    if (recording.opener != OPENED_BY_NOBODY && is_followed()) {
        struct fork_note note = fork_note_make();
        recording_close_image();
        if (recording_open_image(recording.opener == OPENED_UNNAMED ? OPENED_BY_ENVIRONMENT : recording.opener,
                                 IMAGE_FORKED))
            fork_note_write(&note);
    } else if (recording.opener != OPENED_BY_NOBODY) {
        /* `attach` will not come to remove them, and a new child has only one thread. */
        if (recording.opener == OPENED_BY_ATTACH)
            patches_write(false);
        recording_drop();
    }
    os_unlock_critical(&recording.lock);
}

enum phase lifecycle_initialise_slow(uintptr_t caller)
{
    if (os_in_critical_section())
        return PHASE_INITIALISING;
    if (phase_after_export() != PHASE_UNINITIALISED ||
        (!has_started && (!os_libc_has_started() || os_is_loader_address(caller))))
        return phase_now();
    os_critical_enter();
    os_generation();
    if (phase_change(PHASE_UNINITIALISED, PHASE_INITIALISING)) {
        bool is_child = OS_HAS_FORK && has_started;
        has_started = true;
        if (is_child)
            continue_in_child();
        else
            start_image();
        phase_change(PHASE_INITIALISING, recording.opener == OPENED_BY_NOBODY ? PHASE_IDLE : PHASE_RECORDING);
    }
    os_critical_leave();
    return phase_now();
}
