#include "tool/cli/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tool/cli/cli.h"

static char *volatile unfinished_path;

void destination_discard(void)
{
    if (unfinished_path)
        unlink(unfinished_path);
}

static void remove_unfinished(int number)
{
    destination_discard();
    signal(number, SIG_DFL);
    raise(number);
}

static void clean_up_on_interruption(char *temporary)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    unfinished_path = temporary;
    signal(SIGXFSZ, SIG_IGN);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (signal(numbers[i], remove_unfinished) == SIG_IGN)
            signal(numbers[i], SIG_IGN);
}

static int open_target(struct destination *destination, const char **reason)
{
    const char *path = destination->path;
    struct stat status;
    if (strcmp(path, "-") == 0)
        return dup(STDOUT_FILENO);
    if (stat(path, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode) || S_ISDIR(status.st_mode)))
        return open(path, O_WRONLY | O_CLOEXEC);
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        *reason = S_ISLNK(status.st_mode) ? "it is a symbolic link; name the file itself, or - for standard output"
                                          : "it is not a regular file";
        return -1;
    }
    g_autofree char *folder = g_path_get_dirname(path);
    destination->temporary = g_build_filename(folder, ".spall-alloc-XXXXXX", NULL);
    clean_up_on_interruption(destination->temporary);
    return g_mkstemp_full(destination->temporary, O_WRONLY | O_CLOEXEC, S_IRUSR | S_IWUSR);
}

static void release(struct destination *destination)
{
    unfinished_path = NULL;
    g_free(destination->temporary);
    g_free(destination->path);
    g_free(destination);
}

struct destination *destination_open(const char *path)
{
    struct destination *destination = g_new0(struct destination, 1);
    const char *reason = NULL;
    destination->path = g_strdup(path);
    destination->output.fd = open_target(destination, &reason);
    if (destination->output.fd >= 0)
        return destination;
    cli_say("cannot write %s: %s", path, reason ? reason : g_strerror(errno));
    release(destination);
    return NULL;
}

bool destination_commit(struct destination *destination)
{
    output_flush(&destination->output);
    int error = destination->output.error;
    if (close(destination->output.fd) != 0 && !error)
        error = errno;
    if (!error && destination->temporary && rename(destination->temporary, destination->path) != 0)
        error = errno;
    if (error) {
        cli_say("cannot write %s: %s", destination->path, g_strerror(error));
        if (destination->temporary)
            unlink(destination->temporary);
    }
    release(destination);
    return !error;
}
