#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "os/file.h"
#include "settings/output_name.h"
#include "settings/quantity.h"
#include "settings/settings.h"
#include "tool/capture/formatting.h"
#include "tool/capture/snapshot.h"
#include "tool/cli/cli.h"
#include "tool/cli/exports/summary.h"
#include "tool/cli/recording/leaks.h"

#define ACTIONS "start, stop, rate RATE, snapshot -o NEW or leaks"

/* A new recording moves a finished one of the same name to .old, and deletes the one that was there. */
static bool spares_original(const struct capture *capture, const char *timeline, struct error *error)
{
    os_file_lock(capture->manifest_fd, FILE_LOCK_BEING_READ);
    g_autofree char *target = capture_find_directory(timeline);
    struct os_file_id id;
    return !os_file_identify(capture->directory_fd, &id) || !os_path_is(target, &id) ||
           error_set(error, "will not replace %.500s: it is the capture to be copied; give -o another name", target);
}

static int take_snapshot(const struct invocation *invocation)
{
    static struct capture_directory directory;
    const char *pattern = cli_flag(invocation, "output");
    if (!pattern || !pattern[0])
        return cli_fail(invocation, "snapshot needs a name for the copy, as in: -o now.spall");
    struct error error;
    struct capture *capture = capture_open(invocation->operands[0], &error);
    if (!capture)
        return cli_fail(invocation, "%s", error.text);
    char timeline[PATH_MAX];
    struct error cause;
    const struct manifest *manifest = &capture->manifest;
    bool is_written = (capture->has_manifest || error_set(&error, "%s has no valid " MANIFEST_FILE, capture->path)) &&
                      (output_name_expand(pattern, intern_field(manifest->program, FILE_NAME_SIZE), manifest->first_pid,
                                          timeline, &cause) ||
                       error_set(&error, "bad output name '%.200s': %.400s", pattern, cause.text)) &&
                      spares_original(capture, timeline, &error) &&
                      snapshot_write(capture, timeline, &directory, &error);
    capture_close(capture);
    if (!is_written)
        return cli_fail(invocation, "%s", error.text);
    if (directory.name_warning.text[0])
        cli_say("%s", directory.name_warning.text);
    g_autofree char *path =
        cli_flag(invocation, "no-export") ? NULL : g_strconcat(directory.folder, directory.timeline_name, NULL);
    static struct settings defaults;
    settings_set_defaults(&defaults);
    bool is_done = (cli_flag(invocation, "quiet") ? export_quietly : export_and_summarize)(directory.capture, path,
                                                                                           defaults.max_spall_size);
    close(directory.manifest_fd);
    return is_done ? STATUS_DONE : STATUS_BAD_INPUT;
}

static int find_leaks(const struct invocation *invocation)
{
    struct error error;
    if (!leaks_scan_running(invocation->operands[0], &error))
        return cli_fail(invocation, "%s", error.text);
    if (cli_flag(invocation, "quiet"))
        return STATUS_DONE;
    struct names *names = names_new();
    struct capture *capture = cli_open_capture(invocation->operands[0], names);
    if (capture)
        leaks_print_summary(capture, names);
    capture_close(capture);
    names_free(names);
    return capture ? STATUS_DONE : STATUS_BAD_INPUT;
}

/* Maps the manifest for writing. Nothing else is read, so the size of the capture does not matter. */
static struct manifest *map_manifest(const char *folder, struct error *error)
{
    g_autofree char *path = g_build_filename(folder, MANIFEST_FILE, NULL);
    int fd = open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) {
        error_set(error, "cannot control %s: %s", folder, g_strerror(errno));
        return NULL;
    }
    struct manifest contents;
    struct manifest *mapping = NULL;
    if (os_read_at(fd, &contents, sizeof contents, 0) != sizeof contents ||
        preamble_check(&contents.preamble, MANIFEST_MAGIC, MANIFEST_FIXED_SIZE) != PREAMBLE_VALID)
        error_set(error, "cannot control %s: its " MANIFEST_FILE " is damaged, or of another version", folder);
    else if (contents.flags & MANIFEST_WINDOWS)
        error_set(error, "cannot control %s: it was recorded on Windows, where ctl can only take a snapshot", folder);
    else if (!os_file_is_locked(fd, FILE_LOCK_IN_USE))
        error_set(error, "cannot control %s: the recording has ended", folder);
    else if (!os_is_local(fd))
        error_set(error,
                  "cannot control %s: it is on a network file system, where the program would not see the change",
                  folder);
    else if (manifest_is_past(&contents, contents.max_size))
        error_set(error, "cannot control %s: recording has stopped at the size limit", folder);
    else if ((mapping = mmap(NULL, sizeof *mapping, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)) == MAP_FAILED)
        error_set(error, "cannot control %s: %s", folder, g_strerror(errno));
    close(fd);
    return mapping == MAP_FAILED ? NULL : mapping;
}

static int change_control(const struct invocation *invocation, const char *action, const char *rate_text)
{
    struct error error;
    struct rate rate;
    if (rate_text && !parse_rate(rate_text, &rate, &error))
        return cli_fail(invocation, "bad rate '%s': %s", rate_text, error.text);
    g_autofree char *folder = capture_find_directory(invocation->operands[0]);
    struct manifest *manifest = map_manifest(folder, &error);
    if (!manifest)
        return cli_fail(invocation, "%s", error.text);
    struct control *control = &manifest->control;
    if (rate_text)
        control->rate = control_pack_rate(rate);
    else
        control->is_paused = strcmp(action, "stop") == 0;
    control->version += CONTROL_STEP;
    g_autofree char *state = describe_control(manifest);
    if (!cli_flag(invocation, "quiet"))
        cli_say("%s", state);
    munmap(manifest, sizeof *manifest);
    return STATUS_DONE;
}

int ctl_main(struct invocation *invocation)
{
    int count = invocation->operand_count;
    if (count < 2)
        return cli_fail(invocation, "ctl needs a capture, and then " ACTIONS);
    g_autofree char *action = g_ascii_strdown(invocation->operands[1], -1);
    bool is_rate = strcmp(action, "rate") == 0;
    bool is_snapshot = strcmp(action, "snapshot") == 0;
    bool is_leaks = strcmp(action, "leaks") == 0;
    if (!is_rate && !is_snapshot && !is_leaks && strcmp(action, "start") != 0 && strcmp(action, "stop") != 0)
        return cli_fail(invocation, "ctl has no action '%s': after the capture, use " ACTIONS, invocation->operands[1]);
    if (count != 2 + is_rate)
        return cli_fail(invocation, is_rate ? "%s takes one value, as in: rate 1%%" : "%s takes no operand", action);
    if (!is_snapshot && (cli_flag(invocation, "output") || cli_flag(invocation, "no-export")))
        return cli_fail(invocation, "-o and --no-export are for snapshot");
    if (is_leaks)
        return find_leaks(invocation);
    return is_snapshot ? take_snapshot(invocation)
                       : change_control(invocation, action, is_rate ? invocation->operands[2] : NULL);
}
