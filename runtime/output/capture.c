#include "runtime/output/capture.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "format/checksum.h"
#include "format/directory/create.h"
#include "format/file_names.h"
#include "os/file.h"
#include "os/memory.h"
#include "os/process.h"
#include "runtime/output/control.h"
#include "runtime/output/message.h"
#include "settings/manifest.h"

struct capture_link capture;

static struct capture_directory directory;
static char assignment[sizeof CAPTURE_VARIABLE + OS_PATH_SIZE];

static struct os_file_id manifest_id;

static void set_path(const char *path)
{
    snprintf(capture.path, sizeof capture.path, "%s", path);
    snprintf(assignment, sizeof assignment, CAPTURE_VARIABLE "=%s", capture.path);
}

/* Closes `fd`. Stores to the mapped manifest need no new disk space, except on copy-on-write file systems. There it is
 * not mapped, and each process has the whole size limit to itself. */
static bool adopt_manifest(int fd, const struct manifest *contents, const char *path)
{
    os_file_lock(fd, FILE_LOCK_IN_USE);
    struct manifest *view = os_mapping_is_safe(fd) ? os_map_file(fd, 0, sizeof *view) : NULL;
    os_file_identify(fd, &manifest_id);
    control_attach(fd);
    os_close(fd);
    capture.is_shared = view != NULL;
    if (!view && (view = os_map(sizeof *view)))
        memcpy(view, contents, sizeof *view);
    if (!view)
        return false;
    capture.manifest = view;
    set_path(path);
    return true;
}

static bool create_directory(const char *timeline, struct manifest *manifest, struct error *error)
{
    if (!capture_directory_create(timeline, manifest, &directory, error))
        return false;
    if (directory.name_warning.text[0])
        message_say("%s", directory.name_warning.text);
    return true;
}

bool capture_create(const char *timeline, const struct settings *settings, struct error *error)
{
    settings_explain_limits(message_say);
    struct manifest manifest;
    manifest_describe(&manifest, settings, os_program_name(), os_process_id());
    return create_directory(timeline, &manifest, error) &&
           (adopt_manifest(directory.manifest_fd, &manifest, directory.capture) || error_set(error, "out of memory"));
}

void capture_follow_move(char scratch[OS_PATH_SIZE])
{
    if (snprintf(scratch, OS_PATH_SIZE, "%s/" MANIFEST_FILE, capture.path) >= OS_PATH_SIZE ||
        os_path_is(scratch, &manifest_id))
        return;
    const void *view = capture.is_shared ? (const void *)capture.manifest : &control_view;
    if (os_mapped_file_path(view, scratch, OS_PATH_SIZE) && os_path_is(scratch, &manifest_id)) {
        *strrchr(scratch, '/') = '\0';
        set_path(scratch);
    }
}

/* After a move, the manifest is opened through `run`, and capture_follow_move then finds the directory. */
static int open_manifest(const char *path)
{
    snprintf(directory.capture, sizeof directory.capture, "%s/" MANIFEST_FILE, path);
    int fd = os_open(OS_WORKING_FOLDER, directory.capture, OS_OPEN_TO_WRITE);
    const char *link = fd < 0 && errno == ENOENT ? settings_variable(MANIFEST_VARIABLE) : NULL;
    if (!link)
        return fd;
    /* If `run` has ended, its pid may now be another process's, and the descriptor anything. */
    struct os_file_status status = os_file_status(OS_WORKING_FOLDER, link, OS_OPEN_THROUGH_LINK);
    if (status.kind == OS_FILE_REGULAR && status.size == sizeof(struct manifest))
        return os_open(OS_WORKING_FOLDER, link, OS_OPEN_TO_WRITE | OS_OPEN_THROUGH_LINK);
    errno = ENOENT;
    return -1;
}

enum join_result capture_join(const char *path, const struct settings *settings)
{
    struct manifest manifest;
    int fd = open_manifest(path);
    /* A shell that outlived an earlier recording still has that recording's variable. */
    if (fd < 0)
        return errno == ENOENT && (settings->output[0] || settings_variable(RATE_VARIABLE)) ? JOIN_OTHER_OUTPUT
                                                                                            : JOIN_FAILED;
    bool is_valid = os_read_at(fd, &manifest, sizeof manifest, 0) == sizeof manifest &&
                    preamble_check(&manifest.preamble, MANIFEST_MAGIC, MANIFEST_FIXED_SIZE) == PREAMBLE_VALID;
    if (is_valid && (!settings->output[0] || manifest.output_hash == manifest_output_hash(settings)))
        return adopt_manifest(fd, &manifest, path) ? JOINED : JOIN_FAILED;
    os_close(fd);
    return is_valid ? JOIN_OTHER_OUTPUT : JOIN_FAILED;
}

bool capture_rename(const char *timeline, struct error *error)
{
    struct manifest renamed;
    memcpy(&renamed, capture.manifest, sizeof renamed);
    if (!create_directory(timeline, &renamed, error))
        return false;
    os_close(directory.manifest_fd);
    if (!capture_directory_remove(OS_WORKING_FOLDER, directory.capture) ||
        !os_rename(OS_WORKING_FOLDER, capture.path, directory.capture))
        return error_set(error, "cannot move the capture to %.500s: %s", directory.capture, os_error_text(errno));
    memcpy(capture.manifest, &renamed, MANIFEST_FIXED_SIZE);
    set_path(directory.capture);
    if (os_variable(CAPTURE_VARIABLE))
        capture_put_in_environment();
    return true;
}

void capture_leave(void)
{
    os_detach_view(capture.manifest, sizeof *capture.manifest);
    control_detach();
}

bool capture_is_attached(void)
{
    /* A newer capture may have taken the name. */
    int fd = open_manifest(capture.path);
    bool is_attached = fd >= 0 && os_file_is(fd, &manifest_id) && os_file_is_locked(fd, FILE_LOCK_ATTACHED);
    if (fd >= 0)
        os_close(fd);
    return is_attached;
}

void capture_put_in_environment(void)
{
    os_put_variable(assignment);
}

bool capture_charge(uint64_t bytes, uint64_t of_ring)
{
    struct manifest *manifest = capture.manifest;
    /* The bytes stay counted even if they do not fit, so that every other process stops at its next write too. */
    manifest_charge(manifest, bytes, of_ring);
    return !manifest_is_past(manifest, manifest->max_size);
}

bool capture_may_announce_stop(void)
{
    return atomic_exchange(&capture.manifest->stop_announced, 1) == 0;
}

static bool is_finished_if_image(int folder, const char *name)
{
    if (!has_suffix(name, IMAGE_SUFFIX))
        return true;
    int fd = os_open(folder, name, 0);
    if (fd < 0)
        return errno == ENOENT;
    uint32_t end_kind = END_UNKNOWN;
    os_read_at(fd, &end_kind, sizeof end_kind, offsetof(struct image_header, end_kind));
    bool is_finished = end_kind != END_UNKNOWN || !os_file_is_locked(fd, FILE_LOCK_IN_USE);
    os_close(fd);
    return is_finished;
}

static bool are_all_finished(void)
{
    int folder = os_open(OS_WORKING_FOLDER, capture.path, OS_OPEN_FOLDER | OS_OPEN_THROUGH_LINK);
    if (folder < 0)
        return false;
    bool are_finished = os_each_entry(folder, is_finished_if_image);
    os_close(folder);
    return are_finished;
}

bool capture_take_export(void)
{
    struct manifest *manifest = capture.manifest;
    if (manifest->first_pid == os_process_id()) {
        manifest->exported_images = UINT64_MAX;
        return true;
    }
    /* The first process may have exec'd a program that is not recorded, and may start many more. */
    if (!manifest->exported_images && !os_process_has_ended(manifest->first_pid))
        return false;
    /* Read before the search, so that the count includes no image that the search misses. */
    uint64_t count = manifest->image_count;
    return are_all_finished() && (!capture.is_shared || atomic_exchange(&manifest->exported_images, count) != count);
}
