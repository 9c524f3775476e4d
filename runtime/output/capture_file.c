#include "runtime/output/capture_file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "os/assert.h"
#include "os/critical.h"
#include "os/lock.h"
#include "runtime/output/capture.h"
#include "runtime/output/image.h"

/* Too large for a fiber's stack. */
static char paths[2][OS_PATH_SIZE + CAPTURE_FILE_NAME_SIZE];
static struct os_lock paths_lock;

static const char *path_of(const char *name, int which)
{
    snprintf(paths[which], sizeof paths[which], "%s/%s", capture.path, name);
    return paths[which];
}

void capture_file_find_directory(void)
{
    os_lock(&paths_lock, LOCK_FILE_PATHS);
    capture_follow_move(paths[0]);
    os_unlock(&paths_lock);
}

static int open_by_name(const char *name, unsigned flags)
{
    os_lock(&paths_lock, LOCK_FILE_PATHS);
    capture_follow_move(paths[0]);
    int fd = os_open(OS_WORKING_FOLDER, path_of(name, 0), flags | OS_OPEN_TO_WRITE);
    os_unlock(&paths_lock);
    return fd < 0 ? fd : os_move_descriptor_away(fd);
}

bool capture_file_create(struct capture_file *file)
{
    file->size = 0;
    file->fd = open_by_name(file->name, OS_OPEN_NEW);
    if (file->fd < 0)
        return false;
    os_file_lock(file->fd, FILE_LOCK_IN_USE);
    if (os_file_identify(file->fd, &file->id))
        return true;
    os_close(file->fd);
    return false;
}

void capture_file_close(struct capture_file *file)
{
    int cause = errno;
    if (os_file_is(file->fd, &file->id))
        os_close(file->fd);
    file->fd = -1;
    errno = cause;
}

int capture_file_descriptor(struct capture_file *file)
{
    OS_ASSERT(os_in_critical_section());
    /* The program may have closed our descriptor, or put a file of its own on its number. */
    if (!OS_SHARES_DESCRIPTORS || os_file_is(file->fd, &file->id))
        return file->fd;
    int fd = open_by_name(file->name, 0);
    if (fd >= 0 && !os_file_is(fd, &file->id)) {
        os_close(fd);
        errno = ESTALE;
        return -1;
    }
    /* A vfork child shares our memory but has descriptors of its own, which close when it execs. */
    if (fd >= 0 && image_is_own()) {
        os_file_lock(fd, FILE_LOCK_IN_USE);
        file->fd = fd;
    }
    return fd;
}

static bool replace(struct capture_file *file, const char *spare_name)
{
    struct capture_file fresh;
    snprintf(fresh.name, sizeof fresh.name, "%s", spare_name);
    if (!capture_file_create(&fresh))
        return false;
    os_lock(&paths_lock, LOCK_FILE_PATHS);
    bool is_moved = os_rename(OS_WORKING_FOLDER, path_of(fresh.name, 0), path_of(file->name, 1));
    if (!is_moved)
        os_remove_file(OS_WORKING_FOLDER, paths[0]);
    os_unlock(&paths_lock);
    capture_file_close(is_moved ? file : &fresh);
    if (is_moved) {
        memcpy(fresh.name, file->name, sizeof fresh.name);
        *file = fresh;
    }
    return is_moved;
}

bool capture_file_empty(struct capture_file *file)
{
    int fd = capture_file_descriptor(file);
    if (fd < 0 || !os_empty_file(fd))
        return false;
    file->size = 0;
    return true;
}

bool capture_file_renew(struct capture_file *file, const char *spare_name)
{
    /* Replace even an empty file, so that readers learn early if this process cannot. */
    if (OS_REPLACES_OPEN_FILES && replace(file, spare_name))
        return true;
    image_note_condition(CONDITION_REUSES_FILES);
    return capture_file_empty(file);
}
