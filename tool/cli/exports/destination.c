#include "tool/cli/exports/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "settings/output_name.h"
#include "tool/capture/new_file.h"
#include "tool/cli/cli.h"

bool destination_is_file(const char *path)
{
    return output_name_descriptor(path) < 0 && !output_name_is_stream(path);
}

static const char *find_obstacle(const char *path)
{
    struct stat status;
    if (g_str_has_suffix(path, "/") || g_file_test(path, G_FILE_TEST_IS_DIR))
        return "it names a directory; add a file name";
    if (lstat(path, &status) != 0 || S_ISREG(status.st_mode))
        return NULL;
    return S_ISLNK(status.st_mode) ? "it is a symbolic link; name the file itself, or - for standard output"
                                   : "it is not a regular file";
}

static int open_target(const char *path, bool is_file)
{
    if (is_file)
        return new_file_open(AT_FDCWD, path);
    int descriptor = output_name_descriptor(path);
    if (descriptor < 0)
        return open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    return fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
}

struct destination *destination_open(const char *path)
{
    bool is_file = destination_is_file(path);
    const char *obstacle = is_file ? find_obstacle(path) : NULL;
    int fd = obstacle ? -1 : open_target(path, is_file);
    if (fd < 0) {
        cli_say("cannot write %s: %s", path, obstacle ? obstacle : g_strerror(errno));
        return NULL;
    }
    struct destination *destination = g_new0(struct destination, 1);
    destination->output.fd = fd;
    destination->path = g_strdup(path);
    destination->output.is_new_file = is_file;
    return destination;
}

bool destination_commit(struct destination *destination)
{
    output_flush(&destination->output);
    int fd = destination->output.fd, error = destination->output.error;
    bool is_closed = destination->output.is_new_file ? new_file_close(fd, error) : close(fd) == 0;
    if (!is_closed && !error)
        error = errno;
    if (error)
        cli_say("cannot write %s: %s", destination->path, g_strerror(error));
    g_free(destination->path);
    g_free(destination);
    return !error;
}
