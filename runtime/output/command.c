#include "runtime/output/command.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "backtrace/modules.h"
#include "format/directory/create.h"
#include "os/assert.h"
#include "os/critical.h"
#include "os/path.h"
#include "os/process.h"
#include "runtime/output/command_path.h"
#include "runtime/output/message.h"
#include "runtime/output/notes.h"

bool command_run(char *arguments[], const int descriptors[3])
{
    OS_ASSERT(os_in_critical_section());
    arguments[0] = OS_HAS_COMMAND ? command_path() : NULL;
    return arguments[0] && os_run_program(arguments, descriptors) == 0;
}

int command_ask_about(const struct module *module, char *arguments[], char **file, size_t *size)
{
    int copy = module->file.is_gone ? notes_open_module_copy(module) : -1;
    *file = copy >= 0 ? "/dev/stdin" : (char *)module->path;
    int fd = os_scratch_file();
    fd = fd < 0 ? fd : os_move_descriptor_away(fd);
    int64_t end = fd >= 0 && command_run(arguments, (const int[]){copy, fd, -1}) ? os_rewind(fd) : -1;
    if (copy >= 0)
        os_close(copy);
    if (end < 0 && fd >= 0)
        os_close(fd);
    *size = end < 0 ? 0 : (size_t)end;
    return end < 0 ? -1 : fd;
}

/* The path as a word for the shell that runs the command. */
static const char *quote_path(const char *path, char word[OS_PATH_SIZE])
{
    static const char apostrophe[] = "'\\''";
    static char local[OS_PATH_SIZE];
    snprintf(local, sizeof local, "%.*s", OS_PATH_SIZE - 1, path);
    os_path_for_command(local);
    char *out = mempcpy(word, "'", 1);
    for (const char *letter = local; *letter && out + sizeof apostrophe + 1 < word + OS_PATH_SIZE; letter++)
        out = *letter == '\'' ? mempcpy(out, apostrophe, strlen(apostrophe)) : mempcpy(out, letter, 1);
    memcpy(out, "'", sizeof "'");
    return word;
}

void command_export(const char *capture_path, const char *timeline_name, const struct settings *settings)
{
    static char timeline[2 * OS_PATH_SIZE], words[2][OS_PATH_SIZE], size[24];
    if (os_file_status(OS_WORKING_FOLDER, capture_path, OS_OPEN_THROUGH_LINK).kind == OS_FILE_MISSING &&
        errno == ENOENT) {
        message_say(CAPTURE_GONE_MESSAGE, capture_path);
        return;
    }
    capture_directory_timeline(capture_path, timeline_name, timeline, sizeof timeline);
    snprintf(size, sizeof size, "%llu", (unsigned long long)settings->max_spall_size);
    char *arguments[] = {NULL,        "export", (char *)capture_path, "-o", timeline, "--max-spall-size", size,
                         "--summary", NULL};
    if (!command_run(arguments, (const int[]){-1, -1, message_destination()}))
        message_say("%s, run: spall-alloc export %s -o %s%s%s",
                    OS_HAS_COMMAND ? "no timeline was written; to make it" : "to make the timeline on Linux or in WSL",
                    quote_path(capture_path, words[0]), quote_path(timeline, words[1]),
                    settings->has_max_spall_size ? " --max-spall-size " : "", settings->has_max_spall_size ? size : "");
}

bool command_snapshot(const char *capture_path, const char *name)
{
    char *arguments[] = {NULL, "ctl", (char *)capture_path, "snapshot", "--quiet", "-o", (char *)name, NULL};
    if (!OS_HAS_COMMAND)
        message_say(
            "no snapshot was taken, because that needs the spall-alloc command, which does not run on " OS_NAME);
    else if (!command_path())
        message_say("no snapshot was taken, because the spall-alloc command is not installed beside the library");
    return command_run(arguments, (const int[]){-1, -1, message_destination()});
}
