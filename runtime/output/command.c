#include "runtime/output/command.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backtrace/modules.h"
#include "format/directory/create.h"
#include "os/assert.h"
#include "os/critical.h"
#include "os/lock.h"
#include "os/process.h"
#include "runtime/output/message.h"
#include "runtime/output/notes.h"

/* Beside the library in the build tree, and at a fixed relative path once installed. */
static const char *const places[] = {"spall-alloc", COMMAND_FROM_LIBRARY};

static char *find_command(void)
{
    static struct os_lock lock;
    static char library[PATH_MAX], command[PATH_MAX + 64];
    const struct module *own = modules_notice((uintptr_t)find_command);
    os_lock(&lock, LOCK_COMMAND_PATH);
    if (!command[0] && own && realpath(own->path, library)) {
        *strrchr(library, '/') = '\0';
        for (size_t i = 0; i < COUNT_OF(places) && !command[0]; i++) {
            snprintf(command, sizeof command, "%s/%s", library, places[i]);
            if (access(command, X_OK) != 0)
                command[0] = '\0';
        }
    }
    os_unlock(&lock);
    return command[0] ? command : NULL;
}

bool command_run(char *arguments[], const int descriptors[3])
{
    OS_ASSERT(os_in_critical_section());
    arguments[0] = find_command();
    return arguments[0] && os_run_program(arguments, descriptors) == 0;
}

int command_ask_about(const struct module *module, char *arguments[], char **file, size_t *size)
{
    int copy = module->file.is_gone ? notes_open_module_copy(module) : -1;
    *file = copy >= 0 ? "/dev/stdin" : (char *)module->path;
    int fd = os_scratch_file();
    fd = fd < 0 ? fd : os_move_descriptor_away(fd);
    off_t end = fd >= 0 && command_run(arguments, (const int[]){copy, fd, -1}) ? lseek(fd, 0, SEEK_END) : -1;
    if (copy >= 0)
        close(copy);
    if (end < 0 && fd >= 0)
        close(fd);
    *size = end < 0 ? 0 : (size_t)end;
    return end < 0 ? -1 : fd;
}

void command_export(const char *capture_path, const char *timeline_name, uint64_t max_spall_size)
{
    static char timeline[2 * PATH_MAX], size[24];
    if (access(capture_path, F_OK) != 0 && errno == ENOENT) {
        message_say(CAPTURE_GONE_MESSAGE, capture_path);
        return;
    }
    capture_directory_timeline(capture_path, timeline_name, timeline, sizeof timeline);
    snprintf(size, sizeof size, "%llu", (unsigned long long)max_spall_size);
    char *arguments[] = {NULL,        "export", (char *)capture_path, "-o", timeline, "--max-spall-size", size,
                         "--summary", NULL};
    if (!command_run(arguments, (const int[]){-1, -1, message_destination()}))
        message_say("no timeline was written; to make it, run: spall-alloc export '%s' -o '%s'", capture_path,
                    timeline);
}

bool command_snapshot(const char *capture_path, const char *name)
{
    char *arguments[] = {NULL, "ctl", (char *)capture_path, "snapshot", "--quiet", "-o", (char *)name, NULL};
    if (!find_command())
        message_say("no snapshot was taken, because the spall-alloc command is not installed beside the library");
    return command_run(arguments, (const int[]){-1, -1, message_destination()});
}
