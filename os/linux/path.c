#include "os/path.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

void os_path_tidy(char *path) /* NOLINT(readability-non-const-parameter): Windows changes it */
{
    (void)path;
}

bool os_path_of_folder(const char *path, size_t length, char folder[OS_PATH_SIZE])
{
    size_t start = 0;
    if (path[0] != '/') {
        if (!getcwd(folder, OS_PATH_SIZE))
            return false;
        start = strlen(folder);
        if (folder[start - 1] != '/')
            folder[start++] = '/';
    }
    errno = ENAMETOOLONG;
    if (start + length >= OS_PATH_SIZE)
        return false;
    memcpy(folder + start, path, length);
    folder[start + length] = '\0';
    return true;
}

void os_path_for_command(char path[OS_PATH_SIZE]) /* NOLINT(readability-non-const-parameter): likewise */
{
    (void)path;
}
