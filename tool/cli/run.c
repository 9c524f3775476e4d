#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "format/directory/create.h"
#include "format/directory/ring_space.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/memory.h"
#include "settings/manifest.h"
#include "settings/output_name.h"
#include "tool/capture/formatting.h"
#include "tool/cli/child.h"
#include "tool/cli/cli.h"
#include "tool/cli/final_export.h"
#include "tool/cli/linux/program_file.h"
#include "tool/cli/linux/supervision.h"
#include "tool/cli/program.h"
#include "tool/cli/rss_watch.h"

/* All the values of a repeated flag, with commas between them. */
static char *join_repeats(const struct invocation *invocation, const struct flag *flag)
{
    GString *list = g_string_new("");
    for (guint i = 0; i < invocation->flags->len; i++) {
        const struct given_flag *given = &g_array_index(invocation->flags, struct given_flag, i);
        if (given->flag == flag)
            g_string_append_printf(list, "%s%s", list->len ? "," : "", given->value);
    }
    return g_string_free(list, FALSE);
}

/* Each flag is copied into its variable. That overrides any inherited value, and reaches every child process. */
static bool read_settings(const struct invocation *invocation, struct settings *settings, struct error *error)
{
    settings_set_defaults(settings);
    for (const struct flag *flag = invocation->command->flags; flag->name; flag++) {
        const char *value = cli_flag(invocation, flag->name);
        if (!value || !flag->variable)
            continue;
        if (flag->switch_value)
            value = flag->switch_value;
        g_autofree char *shown_as = g_strconcat("--", flag->name, NULL);
        if (!settings_apply(settings, flag->variable, shown_as, value, error))
            return false;
        g_autofree char *list = flag->is_list ? join_repeats(invocation, flag) : NULL;
        g_setenv(flag->variable, list ? list : value, TRUE);
    }
    return settings_from_environment(settings, error);
}

static bool make_capture(const struct settings *settings, const char *path, pid_t pid,
                         struct capture_directory *directory, struct error *error)
{
    char timeline[PATH_MAX];
    struct error cause;
    if (!output_name_expand(settings->output, short_path(path), (uint32_t)pid, timeline, &cause))
        return error_set(error, "bad output name '%.200s': %.400s", settings->output, cause.text);
    struct manifest manifest;
    manifest_describe(&manifest, settings, short_path(path), (uint32_t)pid);
    manifest.flags |= MANIFEST_SUPERVISED;
    manifest.obstacle = program_obstacle(path);
    if (!capture_directory_create(timeline, &manifest, directory, error))
        return false;
    if (directory->name_warning.text[0])
        cli_say("%s", directory->name_warning.text);
    return true;
}

static void record_exit(int manifest_fd, int wait_status)
{
    uint32_t status = (uint32_t)wait_status;
    uint64_t now = os_monotonic_ns();
    os_write_at(manifest_fd, &(struct iovec){&status, sizeof status}, 1, offsetof(struct manifest, first_wait_status));
    os_write_at(manifest_fd, &(struct iovec){&now, sizeof now}, 1, offsetof(struct manifest, first_end_ns));
    /* Release our in-use lock. From here on the recording counts as running only while some child process holds one. */
    os_file_lock(manifest_fd, FILE_LOCK_BEING_READ);
    os_file_unlock(manifest_fd, FILE_LOCK_IN_USE);
}

/* Updates the capture's path, if it has been moved or renamed. False if it is gone. */
static bool find_capture(struct capture_directory *directory)
{
    struct os_file_id id;
    g_autofree char *manifest = g_build_filename(directory->capture, MANIFEST_FILE, NULL);
    if (!os_file_identify(directory->manifest_fd, &id) || os_path_is(manifest, &id))
        return true;
    g_autofree char *moved = os_descriptor_path(directory->manifest_fd);
    g_autofree char *folder = moved ? g_path_get_dirname(moved) : NULL;
    if (folder)
        g_strlcpy(directory->capture, folder, sizeof directory->capture);
    return folder != NULL;
}

static void finish_recording(struct capture_directory *directory, const struct settings *settings)
{
    if (!find_capture(directory)) {
        cli_say(CAPTURE_GONE_MESSAGE, directory->capture);
        return;
    }
    char timeline[PATH_MAX + FILE_NAME_SIZE];
    capture_directory_timeline(directory->capture, directory->timeline_name, timeline, sizeof timeline);
    final_export(EXPORT_FOR_RUN, directory->capture, settings->exports ? timeline : NULL, settings->max_spall_size);
}

static int fail_to_run(const char *name, int cause, bool exists)
{
    if (cause == ENOENT && exists)
        cli_say("cannot run %s: its interpreter or loader was not found", name);
    else if (cause == ENOENT && !strchr(name, '/') && access(name, X_OK) == 0)
        cli_say("cannot run %s: not found in PATH; for the file here, write ./%s", name, name);
    else
        cli_say("cannot run %s: %s", name, g_strerror(cause));
    return cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

static struct settings recording_settings;
static struct capture_directory recording;
static struct manifest *shared_manifest; /* NULL where it cannot be mapped */
static struct rss_watch *rss_watch;
static pid_t program_pid;

/* `run` frees old ring segments too, because the recorded processes may not be able to: a server's workers may have
 * dropped their privileges, and its first process may be idle. */
static void reclaim_ring_space(void)
{
    if (shared_manifest && ring_space_needs_sweep(shared_manifest) && find_capture(&recording))
        ring_space_sweep(shared_manifest, recording_settings.ring_size, recording.capture);
}

static void copy_program_if_gone(void)
{
    struct manifest unshared;
    if (program_file_has_vanished() && find_capture(&recording) &&
        os_read_at(recording.manifest_fd, &unshared, sizeof unshared, 0) == sizeof unshared)
        program_file_copy(recording.capture, shared_manifest ? shared_manifest : &unshared,
                          recording_settings.ring_size);
}

static void do_periodic_work(void)
{
    program_file_follow(program_pid);
    copy_program_if_gone();
    if (recording_settings.ring_size)
        reclaim_ring_space();
    if (rss_watch)
        rss_watch_poll(rss_watch);
}

/* Returns the program's wait status. */
static int supervise(struct child *child)
{
    if (os_mapping_is_safe(recording.manifest_fd))
        shared_manifest = os_map_file(recording.manifest_fd, 0, sizeof *shared_manifest);
    if (recording_settings.reads_gauges && find_capture(&recording))
        rss_watch = rss_watch_new(&recording, shared_manifest, &recording_settings);
    program_pid = child->pid;
    int wait_status = child_wait(child, do_periodic_work);
    copy_program_if_gone();
    record_exit(recording.manifest_fd, wait_status);
    rss_watch_free(rss_watch);
    return wait_status;
}

int run_main(struct invocation *invocation)
{
    struct error error;
    if (invocation->operand_count == 0)
        return cli_fail(invocation, "run needs a program, as in: %s", invocation->command->example);
    if (!read_settings(invocation, &recording_settings, &error) ||
        !program_set_preloads(cli_flag(invocation, "allocator"), &error))
        return cli_fail(invocation, "%s", error.text);
    const char *name = invocation->operands[0];
    g_autofree char *path = program_find(name);
    if (!path)
        return fail_to_run(name, errno, false);

    struct child child;
    if (!child_prepare(&child, path, invocation->operands))
        return cli_fail(invocation, "cannot start a process: %s", g_strerror(errno));
    if (!make_capture(&recording_settings, path, child.pid, &recording, &error)) {
        child_cancel(&child);
        return cli_fail(invocation, "%s", error.text);
    }
    int cause = child_start(&child, recording.capture, recording.manifest_fd);
    if (cause) {
        capture_directory_remove(AT_FDCWD, recording.capture);
        return fail_to_run(name, cause, true);
    }
    int wait_status = supervise(&child);
    finish_recording(&recording, &recording_settings);
    return child_propagate_status(wait_status);
}
