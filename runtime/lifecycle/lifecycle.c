#include "runtime/lifecycle/lifecycle.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backtrace/rule_lookup.h"
#include "format/checksum.h"
#include "os/critical.h"
#include "os/loader.h"
#include "os/lock.h"
#include "os/process.h"
#include "runtime/hooks/dlclose.h"
#include "runtime/output/capture.h"
#include "runtime/output/command.h"
#include "runtime/output/gauges.h"
#include "runtime/output/message.h"
#include "runtime/output/notes.h"
#include "runtime/output/ring.h"
#include "runtime/trace/guard.h"
#include "runtime/trace/mute.h"
#include "runtime/trace/stream.h"
#include "settings/output_name.h"
#include "settings/quantity.h"

/* Who opened the recording, which decides what spall_auto_init does with it. */
enum opener { NOBODY, ENVIRONMENT_UNNAMED, ENVIRONMENT, REQUEST };

/* Guards the rest. Never held across a call into the loader. */
static struct os_lock lock;
static struct settings settings;
static struct error error;
static enum opener opener;
static bool has_started; /* survives a fork, as the phase does not */
static uint64_t seed, sampling_seed;
static uint32_t forked_from_serial;
static char process_name[NAME_CAPACITY];

static bool is_preloaded(void)
{
    const char *preloads = os_variable("LD_PRELOAD");
    return preloads && strstr(preloads, "libspall-alloc");
}

bool lifecycle_is_inherited(void)
{
    return is_preloaded() && os_variable(CAPTURE_VARIABLE);
}

static void close_image(void)
{
    thread_visit_all(stream_detach);
    gauges_close();
    ring_close();
    image_close();
}

static void drop_recording(void)
{
    close_image();
    capture_leave();
    opener = NOBODY;
}

static bool open_image(enum opener by, uint32_t flags)
{
    if (!image_open(&settings, seed, flags | (is_preloaded() ? IMAGE_PRELOADED : 0), &error) || !ring_open(&error)) {
        capture.manifest->unrecorded_images++;
        if (capture_may_announce_stop())
            message_say("not recording %s: %s", os_program_name(), error.text);
        drop_recording();
        return false;
    }
    opener = by;
    sampling_seed = checksum(&image.ordinal, sizeof image.ordinal, seed);
    if (!rule_lookup_is_usable())
        image_note_condition(CONDITION_NO_UNWINDER);
    if (process_name[0])
        notes_write_name(0, notes_bounded_string(process_name));
    filters_start(&settings.filter);
    mute_write_notes();
    control_notice();
    gauges_open(settings.reads_gauges);
    return true;
}

static bool is_followed(void)
{
    return !(capture.manifest->flags & MANIFEST_FIRST_ONLY) || capture.manifest->first_pid == (uint32_t)getpid();
}

static bool create_named_by_pattern(void)
{
    static char timeline[PATH_MAX];
    struct error cause;
    if (!output_name_expand(settings.output, os_program_name(), (uint32_t)getpid(), timeline, &cause))
        return error_set(&error, "bad " OUTPUT_VARIABLE " '%.200s': %.400s", settings.output, cause.text);
    return capture_create(timeline, &settings, &error);
}

static void start_from_environment(const char *inherited)
{
    bool has_settings = settings_from_environment(&settings, &error);
    enum join_result joined = has_settings && inherited ? capture_join(inherited, &settings) : JOIN_OTHER_OUTPUT;
    /* The process that started this one has noted that it did, so the gap will show without a word from each. */
    if (joined == JOIN_FAILED)
        return;
    if (!has_settings || (joined == JOIN_OTHER_OUTPUT && !create_named_by_pattern()))
        message_say("%s; not recording", error.text);
    else if (!is_followed())
        capture_leave();
    else
        open_image(joined == JOINED || settings.output[0] ? ENVIRONMENT : ENVIRONMENT_UNNAMED, 0);
}

bool lifecycle_load_helpers(void)
{
    os_use_real_clock();
    return rule_lookup_load();
}

static void start_image(void)
{
    message_note_destination();
    const char *given_seed = settings_variable("SPALL_ALLOC_SEED");
    if (!given_seed || !parse_whole_number(given_seed, &seed, &error))
        seed = os_random_seed();
    sampling_seed = seed;
    if (!os_symbol_binds_to_us("malloc"))
        image_note_condition(CONDITION_MALLOC_SHADOWED);
    if (!os_symbol_binds_to_us("__cyg_profile_func_enter"))
        image_note_condition(os_symbol_binds_to_us("gnu_get_libc_version") ? CONDITION_OWN_HOOKS
                                                                           : CONDITION_HOOKS_SHADOWED);
    const char *inherited = settings_variable(CAPTURE_VARIABLE);
    if (!inherited && !settings_variable(RATE_VARIABLE) && !settings_variable(OUTPUT_VARIABLE))
        return;
    lifecycle_load_helpers();
    os_lock_critical(&lock);
    start_from_environment(inherited);
    os_unlock_critical(&lock);
}

static void continue_in_child(void)
{
    os_lock_critical(&lock);
    uint32_t pid = (uint32_t)getpid();
    sampling_seed = checksum(&pid, sizeof pid, sampling_seed);
    if (opener != NOBODY && is_followed()) {
        forked_from_serial = image.serial;
        close_image();
        open_image(opener == ENVIRONMENT_UNNAMED ? ENVIRONMENT : opener, IMAGE_FORKED);
    } else if (opener != NOBODY) {
        drop_recording();
    }
    os_unlock_critical(&lock);
}

enum phase lifecycle_initialise_slow(uintptr_t caller)
{
    if (os_in_critical_section())
        return PHASE_INITIALISING;
    /* The program has finished, and left alone its other threads would run on for as long as the export takes. */
    os_wait_while(&os_fork_page.phase, PHASE_EXPORTING);
    if (phase_now() != PHASE_UNINITIALISED || (!has_started && (!environ || os_is_loader_address(caller))))
        return phase_now();
    os_critical_enter();
    os_generation();
    if (phase_change(PHASE_UNINITIALISED, PHASE_INITIALISING)) {
        bool is_child = has_started;
        has_started = true;
        if (is_child)
            continue_in_child();
        else
            start_image();
        phase_change(PHASE_INITIALISING, opener == NOBODY ? PHASE_IDLE : PHASE_RECORDING);
    }
    os_critical_leave();
    return phase_now();
}

uint64_t lifecycle_sampling_seed(void)
{
    return sampling_seed;
}

bool lifecycle_is_forked_from(uint32_t serial)
{
    /* A child that records nothing before it forks again hands its parent's calls on. */
    return serial <= forked_from_serial && image.serial == forked_from_serial + 1;
}

static void note_end(enum image_end kind, int status)
{
    thread_visit_all(stream_sync);
    image_note_end(kind, status);
}

static char timeline_name[FILE_NAME_SIZE];

static void export_timeline(void)
{
    command_export(capture.path, timeline_name, settings.max_spall_size);
}

static void close_recording(enum image_end kind, int status)
{
    gauges_read(NULL);
    if (kind == END_CLOSED)
        phase_change(PHASE_RECORDING, PHASE_IDLE);
    /* Before it looks at the others, so that of two that end together, one sees that it is the last. */
    note_end(kind, status);
    bool exports = settings.exports && !(capture.manifest->flags & MANIFEST_SUPERVISED) && capture_take_export();
    /* A process that does not export goes on recording, to its last instruction. */
    if (!exports && kind == END_EXIT)
        return;
    if (kind == END_EXIT) {
        phase_change(phase_now(), PHASE_EXPORTING);
        note_end(kind, status);
    }
    memcpy(timeline_name, capture.manifest->timeline, sizeof timeline_name - 1);
    drop_recording();
    if (exports && kind == END_EXIT)
        os_run_ignoring_signals(export_timeline);
    else if (exports)
        export_timeline();
    phase_change(PHASE_EXPORTING, PHASE_IDLE);
}

static bool open_as_requested(const char *timeline)
{
    if (opener == ENVIRONMENT) {
        message_say("%s is being recorded already, and takes the place of %s", capture.path, timeline);
        return true;
    }
    if (opener == ENVIRONMENT_UNNAMED) {
        if (capture_rename(timeline, &error))
            opener = REQUEST;
        else
            message_say("%s; still recording to %s", error.text, capture.path);
        return true;
    }
    if (opener == REQUEST)
        close_recording(END_CLOSED, 0);
    /* A bad setting is not the program's fault, and must not send it down its error path. */
    bool has_settings = settings_from_environment(&settings, &error);
    if (!has_settings || !capture_create(timeline, &settings, &error)) {
        if (has_settings || !settings_variable(RATE_VARIABLE))
            message_say("%s; not recording", error.text);
        return !has_settings;
    }
    return open_image(REQUEST, 0) && phase_change(PHASE_IDLE, PHASE_RECORDING);
}

bool lifecycle_open_requested(const char *timeline)
{
    lifecycle_initialise(0);
    os_critical_enter();
    lifecycle_load_helpers();
    os_lock_critical(&lock);
    bool is_open = open_as_requested(timeline);
    os_unlock_critical(&lock);
    os_critical_leave();
    return is_open;
}

void lifecycle_close_requested(void)
{
    lifecycle_initialise(0);
    os_lock_critical(&lock);
    if (opener == REQUEST)
        close_recording(END_CLOSED, 0);
    os_unlock_critical(&lock);
}

void lifecycle_exit(int status)
{
    lifecycle_initialise(0);
    /* A vfork child has our memory, but it is not our process that ends. */
    if (os_in_critical_section() || opener == NOBODY || !image_is_own())
        return;
    os_lock_critical(&lock);
    if (opener != NOBODY)
        close_recording(END_EXIT, status & 0xff);
    os_unlock_critical(&lock);
}

void lifecycle_sync(void)
{
    if (image_is_own())
        thread_visit_all(stream_sync);
}

void lifecycle_name_process(const char *name)
{
    lifecycle_initialise(0);
    os_lock_critical(&lock);
    if (strncmp(process_name, name, sizeof process_name - 1) != 0) {
        snprintf(process_name, sizeof process_name, "%s", name);
        if (opener != NOBODY)
            notes_write_name(0, notes_bounded_string(process_name));
    }
    os_unlock_critical(&lock);
}

bool lifecycle_snapshot(const char *name)
{
    lifecycle_initialise(0);
    os_critical_enter();
    lifecycle_sync();
    gauges_read(NULL);
    bool is_taken = opener != NOBODY && command_snapshot(capture.path, name);
    os_critical_leave();
    return is_taken;
}

static _Atomic uint32_t orderly_generation = 1;

bool lifecycle_ran_fork_handlers(void)
{
    return orderly_generation == os_generation();
}

static void after_fork_in_child(void)
{
    os_wipe_fork_page();
    orderly_generation = os_generation();
    rule_lookup_after_fork();
    /* Now, because the child may give up the right to make its file before its first event. */
    lifecycle_initialise(0);
}

static void before_fork(void)
{
    os_critical_enter();
    os_fork_page.forks_under_way++;
    rule_lookup_before_fork();
    ring_before_fork();
    os_critical_leave();
    if (phase_now() == PHASE_RECORDING && !(capture.manifest->flags & MANIFEST_FIRST_ONLY))
        capture.manifest->last_fork_ns = os_monotonic_ns();
}

static void after_fork_in_parent(void)
{
    rule_lookup_after_fork();
    os_fork_page.forks_under_way--;
}

static void at_exit(int status, void *unused)
{
    (void)unused;
    dlclose_check_bindings();
    /* In an event, like every other reading, so that what the allocator calls is not traced. */
    allocator_gauges *ask = gauges_at_exit;
    bool can_ask = ask && lifecycle_initialise(0) == PHASE_RECORDING && image_is_own();
    struct thread *thread = can_ask ? guard_enter(CPU_CALLER_FRAME()) : NULL;
    if (thread) {
        gauges_read(ask);
        guard_leave(thread);
    }
    lifecycle_exit(status);
}

/* What is left for here takes libc's locks, which the first malloc may have come from under. */
__attribute__((constructor)) static void on_load(void)
{
    lifecycle_initialise(0);
    os_critical_enter();
    /* Registered before main, so it runs after the program's handlers and after every library's destructors. */
    on_exit(at_exit, NULL);
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
    if (opener == ENVIRONMENT || opener == ENVIRONMENT_UNNAMED)
        capture_advertise();
    os_critical_leave();
}
