#include "tool/cli/recording/supervisor.h"

#include "format/directory/ring_space.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/memory.h"
#include "settings/manifest.h"
#include "settings/output_name.h"
#include "tool/cli/recording/early_exporter.h"
#include "tool/cli/recording/final_export.h"
#include "tool/cli/recording/linux/program_file.h"
#include "tool/cli/recording/linux/supervision.h"
#include "tool/cli/recording/rss_watch.h"

struct supervisor supervisor;

static struct manifest *shared_manifest; /* NULL where it cannot be mapped */
static struct rss_watch *rss_watch;
static pid_t program_pid;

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

/* A flag's variable overrides any inherited value, and reaches every child process. */
bool supervisor_read_settings(const struct invocation *invocation, struct error *error)
{
    struct settings *settings = &supervisor.settings;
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

bool supervisor_create_capture(const char *program, pid_t pid, pid_t own_pid, enum obstacle obstacle,
                               struct error *error)
{
    const struct settings *settings = &supervisor.settings;
    struct capture_directory *directory = &supervisor.directory;
    char timeline[PATH_MAX];
    struct error cause;
    if (!output_name_expand(settings->output, program, (uint32_t)pid, timeline, &cause))
        return error_set(error, "bad output name '%.200s': %.400s", settings->output, cause.text);
    struct manifest manifest;
    manifest_describe(&manifest, settings, program, (uint32_t)own_pid);
    manifest.flags |= MANIFEST_SUPERVISED;
    manifest.obstacle = obstacle;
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
    os_write_at(manifest_fd, &(struct os_bytes){&status, sizeof status}, 1,
                offsetof(struct manifest, first_wait_status));
    os_write_at(manifest_fd, &(struct os_bytes){&now, sizeof now}, 1, offsetof(struct manifest, first_end_ns));
    /* Release our in-use lock. From here on the recording counts as running only while some child process holds one. */
    os_file_lock(manifest_fd, FILE_LOCK_BEING_READ);
    os_file_unlock(manifest_fd, FILE_LOCK_IN_USE);
}

bool supervisor_find_capture(void)
{
    struct capture_directory *directory = &supervisor.directory;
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

/* The command frees old ring segments too, because the recorded processes may not be able to: a server's workers may
 * have dropped their privileges, and its first process may be idle. */
static void reclaim_ring_space(void)
{
    if (shared_manifest && ring_space_needs_sweep(shared_manifest) && supervisor_find_capture())
        ring_space_sweep(shared_manifest, supervisor.settings.ring_size, supervisor.directory.capture);
}

static void copy_program_if_gone(void)
{
    struct manifest unshared;
    if (program_file_has_vanished() && supervisor_find_capture() &&
        os_read_at(supervisor.directory.manifest_fd, &unshared, sizeof unshared, 0) == sizeof unshared)
        program_file_copy(supervisor.directory.capture, shared_manifest ? shared_manifest : &unshared,
                          supervisor.settings.ring_size);
}

void supervisor_poll(void)
{
    early_exporter_poll();
    program_file_follow(program_pid);
    copy_program_if_gone();
    if (supervisor.settings.ring_size)
        reclaim_ring_space();
    if (rss_watch)
        rss_watch_poll(rss_watch);
}

void supervisor_start(pid_t pid)
{
    if (os_mapping_is_safe(supervisor.directory.manifest_fd))
        shared_manifest = os_map_file(supervisor.directory.manifest_fd, 0, sizeof *shared_manifest);
    if (supervisor.settings.reads_gauges && supervisor_find_capture())
        rss_watch = rss_watch_new(&supervisor.directory, shared_manifest, &supervisor.settings);
    program_pid = pid;
}

void supervisor_stop(int wait_status)
{
    copy_program_if_gone();
    record_exit(supervisor.directory.manifest_fd, wait_status);
    rss_watch_free(rss_watch);
}

/* Valid until the next call. */
static const char *timeline_path(void)
{
    static char path[PATH_MAX + FILE_NAME_SIZE];
    capture_directory_timeline(supervisor.directory.capture, supervisor.directory.timeline_name, path, sizeof path);
    return path;
}

void supervisor_start_exporter(void)
{
    /* A reader would keep a ring from reusing its files. */
    if (supervisor.settings.exports && !supervisor.settings.ring_size)
        early_exporter_start(supervisor.directory.capture, supervisor.directory.manifest_fd, timeline_path(),
                             supervisor.settings.max_spall_size);
}

void supervisor_export(void)
{
    const struct settings *settings = &supervisor.settings;
    if (supervisor_find_capture())
        final_export(EXPORT_FOR_RUN, supervisor.directory.capture, settings->exports ? timeline_path() : NULL,
                     settings->max_spall_size);
    else
        cli_say(CAPTURE_GONE_MESSAGE, supervisor.directory.capture);
    early_exporter_end();
}
