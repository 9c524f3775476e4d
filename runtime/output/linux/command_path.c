#include "runtime/output/command_path.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backtrace/modules.h"
#include "os/lock.h"

/* Beside the library in the build tree, and at a fixed relative path once installed. */
static const char *const places[] = {"spall-alloc", COMMAND_FROM_LIBRARY};

char *command_path(void)
{
    static struct os_lock lock;
    static char library[OS_PATH_SIZE], command[OS_PATH_SIZE + 64];
    const struct module *own = modules_notice((uintptr_t)command_path);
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
