#include "tool/cli/linux/supervision.h"

#include <glib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

char *os_command_path(void)
{
    return g_file_read_link("/proc/self/exe", NULL);
}

bool os_gains_privileges(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && (((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
                                        ((status.st_mode & S_ISGID) && status.st_gid != getgid()) ||
                                        (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0));
}

/* dlopen would fail on jemalloc, so this asks the loader to list what it would load, as ldd does. */
bool os_can_preload(const char *library)
{
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "LD_PRELOAD", library, TRUE);
    environment = g_environ_setenv(environment, "LD_TRACE_LOADED_OBJECTS", "1", TRUE);
    g_autofree char *command = os_command_path();
    g_autofree char *listing = NULL;
    g_autofree char *errors = NULL;
    g_spawn_sync(NULL, (char *[]){command, NULL}, environment, G_SPAWN_DEFAULT, NULL, NULL, &listing, &errors, NULL,
                 NULL);
    return listing && strstr(listing, library);
}

enum signal_sender os_signal_sender(const siginfo_t *signal)
{
    if (signal->si_code == SI_KERNEL)
        return SENT_BY_KERNEL;
    return signal->si_code <= 0 ? SENT_BY_PROCESS : SENT_FOR_OTHER_CAUSE;
}

void os_disable_core_dump(void)
{
    prctl(PR_SET_DUMPABLE, 0);
}
