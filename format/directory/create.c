#include "format/directory/create.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "format/checksum.h"
#include "format/file_names.h"
#include "format/rss_file.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/path.h"

enum { MAX_ALTERNATIVES = 10000, MAX_STEM_LENGTH = 230 };

/* Ordered so that, of the timeline's and the capture's, the greater value decides. */
enum occupant { NOTHING, FINISHED_RECORDING, LIVE_RECORDING, SOMETHING_ELSE };

struct names {
    char timeline[FILE_NAME_SIZE], capture[FILE_NAME_SIZE];
};

static bool read_magic(int folder, const char *name, char magic[8])
{
    int fd = os_open(folder, name, 0);
    if (fd < 0)
        return false;
    bool is_whole = os_read_at(fd, magic, 8, 0) == 8;
    os_close(fd);
    return is_whole;
}

static enum occupant timeline_occupant(int folder, const char *name)
{
    struct os_file_status status = os_file_status(folder, name, 0);
    char magic[8];
    if (status.kind != OS_FILE_REGULAR)
        return status.kind == OS_FILE_MISSING ? NOTHING : SOMETHING_ELSE;
    /* An empty file is how mktemp reserves a name. */
    bool is_spall =
        status.size == 0 || (read_magic(folder, name, magic) && (memcmp(magic, "\x0d\xf0\xad\x0b\0\0\0", 8) == 0 ||
                                                                 memcmp(magic, "\x0d\xf0\xad\xab\0\0\0", 8) == 0));
    return is_spall ? FINISHED_RECORDING : SOMETHING_ELSE;
}

static bool is_not_in_use(int folder, const char *name)
{
    int fd = os_open(folder, name, 0);
    if (fd < 0)
        return true;
    bool in_use = os_file_is_locked(fd, FILE_LOCK_IN_USE) ||
                  (strcmp(name, MANIFEST_FILE) == 0 && os_file_is_locked(fd, FILE_LOCK_BEING_READ));
    os_close(fd);
    return !in_use;
}

bool capture_directory_is_capture(int folder)
{
    char magic[8];
    return read_magic(folder, MANIFEST_FILE, magic) && memcmp(magic, MANIFEST_MAGIC, sizeof magic) == 0;
}

static enum occupant capture_occupant(int folder, const char *name)
{
    int capture = os_open(folder, name, OS_OPEN_FOLDER);
    if (capture < 0)
        return os_file_status(folder, name, 0).kind == OS_FILE_MISSING ? NOTHING : SOMETHING_ELSE;
    enum occupant occupant = SOMETHING_ELSE;
    if (capture_directory_is_capture(capture))
        occupant = os_each_entry(capture, is_not_in_use) ? FINISHED_RECORDING : LIVE_RECORDING;
    os_close(capture);
    return occupant;
}

static enum occupant occupant_of(int folder, const struct names *names)
{
    enum occupant timeline = timeline_occupant(folder, names->timeline);
    enum occupant capture = capture_occupant(folder, names->capture);
    return timeline > capture ? timeline : capture;
}

static bool is_capture_file(int folder, const char *name)
{
    (void)folder;
    return strcmp(name, MANIFEST_FILE) == 0 || strcmp(name, NAMES_FILE) == 0 || strcmp(name, RSS_FILE) == 0 ||
           (strncmp(name, NAMES_FILE ".", sizeof NAMES_FILE) == 0 && strlen(name) == strlen(NAMES_FILE ".XXXXXX")) ||
           is_binary_copy_name(name, BINARY_SUFFIX) || is_binary_copy_name(name, BINARY_SUFFIX PARTIAL_SUFFIX) ||
           (name[0] >= '0' && name[0] <= '9' &&
            (has_suffix(name, IMAGE_SUFFIX) || has_suffix(name, RING_SUFFIX) || strstr(name, LEAKS_SUFFIX)));
}

bool capture_directory_remove(int folder, const char *name)
{
    int capture = os_open(folder, name, OS_OPEN_FOLDER);
    if (capture < 0)
        return errno == ENOENT;
    bool is_emptied = os_each_entry(capture, is_capture_file) && os_each_entry(capture, os_remove_file);
    os_close(capture);
    return is_emptied && os_remove_folder(folder, name);
}

static bool rename_if_present(int folder, const char *from, const char *to)
{
    return os_rename(folder, from, to) || errno == ENOENT;
}

static bool move_to_old(int folder, const struct names *names)
{
    struct names old;
    snprintf(old.timeline, sizeof old.timeline, "%.250s" OLD_SUFFIX, names->timeline);
    snprintf(old.capture, sizeof old.capture, "%.250s" OLD_SUFFIX, names->capture);
    /* An empty placeholder file must not push out the previous .old recording. */
    struct os_file_status timeline = os_file_status(folder, names->timeline, 0);
    if (capture_occupant(folder, names->capture) == NOTHING && timeline.kind != OS_FILE_MISSING && timeline.size == 0)
        return true;
    return occupant_of(folder, &old) <= FINISHED_RECORDING && capture_directory_remove(folder, old.capture) &&
           (os_remove_file(folder, old.timeline) || errno == ENOENT) &&
           rename_if_present(folder, names->capture, old.capture) &&
           rename_if_present(folder, names->timeline, old.timeline);
}

static void name_alternative(const char *timeline, unsigned number, struct names *names)
{
    bool has_extension = has_timeline_suffix(timeline, strlen(timeline));
    int stem = (int)(strlen(timeline) - (has_extension ? strlen(TIMELINE_SUFFIX) : 0));
    char mark[16] = "";
    if (number > 1)
        snprintf(mark, sizeof mark, "-%u", number);
    snprintf(names->timeline, FILE_NAME_SIZE, "%.*s%s%s", stem, timeline, mark, timeline + stem);
    snprintf(names->capture, FILE_NAME_SIZE, "%.*s%s" CAPTURE_SUFFIX, stem, timeline, mark);
}

/* Makes the capture's folder. On failure errno has the cause. */
static bool take_name(int folder, const char *wanted, struct names *names, struct error *name_warning)
{
    const char *reason = NULL;
    for (unsigned number = 1; number <= MAX_ALTERNATIVES; number++) {
        name_alternative(wanted, number, names);
        enum occupant occupant = occupant_of(folder, names);
        if (occupant == NOTHING || (number == 1 && occupant == FINISHED_RECORDING && move_to_old(folder, names))) {
            if (os_make_folder(folder, names->capture)) {
                if (reason)
                    error_set(name_warning, "%s %s; recording to %s instead", wanted, reason, names->timeline);
                return true;
            }
            if (errno != EEXIST)
                return false;
            occupant = LIVE_RECORDING;
        }
        if (number == 1)
            reason = occupant == LIVE_RECORDING   ? "is still being written"
                     : occupant == SOMETHING_ELSE ? "or its capture is something other than a recording"
                                                  : "cannot be moved to " OLD_SUFFIX
                                                    ", which is in use, holds other files or is not ours to change";
    }
    errno = EEXIST;
    return false;
}

/* Keeps two runs that start together from moving each other's new capture. It never waits long, because
 * something that is not ours may hold a lock on the folder. */
static void lock_briefly(int folder)
{
    for (int attempt = 0; attempt < 200 && !os_lock_folder(folder) && errno == EAGAIN; attempt++)
        os_sleep_a_millisecond();
}

static int write_manifest(int folder, const struct names *names, struct manifest *manifest)
{
    int capture = os_open(folder, names->capture, OS_OPEN_FOLDER);
    if (capture < 0)
        return -1;
    memcpy(manifest->timeline, names->timeline, strlen(names->timeline) + 1);
    preamble_seal(&manifest->preamble, MANIFEST_MAGIC, MANIFEST_FIXED_SIZE);
    int fd = os_open(capture, MANIFEST_FILE, OS_OPEN_TO_WRITE | OS_OPEN_NEW);
    if (fd >= 0)
        os_file_lock(fd, FILE_LOCK_IN_USE);
    bool is_written = fd >= 0 && os_write(fd, manifest, sizeof *manifest);
    int cause = errno;
    os_close(capture);
    if (is_written)
        return fd;
    if (fd >= 0)
        os_close(fd);
    capture_directory_remove(folder, names->capture);
    errno = cause;
    return -1;
}

/* Absolute, because the program may change its folder. */
static bool find_folder(const char *timeline, size_t length, char folder[OS_PATH_SIZE])
{
    if (!os_path_of_folder(timeline, length, folder))
        return false;
    errno = ENAMETOOLONG;
    return strlen(folder) + 2 * (size_t)FILE_NAME_SIZE <= OS_PATH_SIZE && strlen(timeline + length) <= MAX_STEM_LENGTH;
}

static bool is_fit_place(int folder, const char *timeline, const struct manifest *manifest, struct error *error)
{
    if (capture_directory_is_capture(folder))
        return error_set(error, "cannot write %.500s: it is inside a capture", timeline);
    return !manifest->control.is_paused || os_is_local(folder) ||
           error_set(error, "cannot start paused: %.500s is on a network file system, where ctl cannot reach it",
                     timeline);
}

bool capture_directory_create(const char *timeline, struct manifest *manifest, struct capture_directory *directory,
                              struct error *error)
{
    const char *slash = strrchr(timeline, '/');
    const char *name = slash ? slash + 1 : timeline;
    struct names names;
    directory->manifest_fd = -1;
    directory->name_warning.text[0] = '\0';
    int folder = find_folder(timeline, (size_t)(name - timeline), directory->folder)
                     ? os_open(OS_WORKING_FOLDER, directory->folder, OS_OPEN_FOLDER | OS_OPEN_THROUGH_LINK)
                     : -1;
    if (folder >= 0 && !is_fit_place(folder, timeline, manifest, error)) {
        os_close(folder);
        return false;
    }
    if (folder >= 0) {
        lock_briefly(folder);
        if (take_name(folder, name, &names, &directory->name_warning))
            directory->manifest_fd = write_manifest(folder, &names, manifest);
    }
    int cause = errno;
    if (folder >= 0) {
        os_unlock_folder(folder);
        os_close(folder);
    }
    if (directory->manifest_fd < 0)
        return error_set(error, "cannot write %.500s: %s", timeline, os_error_text(cause));
    size_t length = strlen(directory->folder);
    memcpy(directory->capture, directory->folder, length);
    memcpy(directory->capture + length, names.capture, strlen(names.capture) + 1);
    memcpy(directory->timeline_name, names.timeline, sizeof names.timeline);
    return true;
}

void capture_directory_timeline(const char *capture, const char *timeline_name, char *path, size_t capacity)
{
    struct names first;
    name_alternative(timeline_name, 1, &first);
    const char *name = strrchr(capture, '/') + 1;
    size_t stem = strlen(capture) - (has_suffix(name, CAPTURE_SUFFIX) ? strlen(CAPTURE_SUFFIX) : 0);
    if (strcmp(name, first.capture) == 0)
        snprintf(path, capacity, "%.*s%s", (int)(name - capture), capture, timeline_name);
    else
        snprintf(path, capacity, "%.*s" TIMELINE_SUFFIX, (int)stem, capture);
}
