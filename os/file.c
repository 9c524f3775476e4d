#include "os/file.h"

static bool is_same_file(const struct os_file_id *one, const struct os_file_id *other)
{
    return one->device == other->device && one->inode == other->inode;
}

bool os_file_is(int fd, const struct os_file_id *id)
{
    struct os_file_id actual;
    return os_file_identify(fd, &actual) && is_same_file(&actual, id);
}

bool os_path_is(const char *path, const struct os_file_id *id)
{
    struct os_file_status status = os_file_status(OS_WORKING_FOLDER, path, OS_OPEN_THROUGH_LINK);
    return status.kind != OS_FILE_MISSING && is_same_file(&status.id, id);
}
