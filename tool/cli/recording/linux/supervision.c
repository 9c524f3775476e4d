#include "tool/cli/recording/linux/supervision.h"

#include <glib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "os/file.h"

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

char *os_descriptor_link(int fd)
{
    /* /proc may belong to another PID namespace, where our pid is not getpid()'s. */
    g_autofree char *pid = g_file_read_link("/proc/self", NULL);
    return g_strdup_printf("/proc/%s/fd/%d", pid ? pid : "0", fd);
}

char *os_descriptor_path(int fd)
{
    g_autofree char *link = os_descriptor_link(fd);
    g_autofree char *path = g_file_read_link(link, NULL);
    struct os_file_id id;
    return path && os_file_identify(fd, &id) && os_path_is(path, &id) ? g_steal_pointer(&path) : NULL;
}

static uint64_t status_number(const char *process, const char *field, guint base)
{
    g_autofree char *path = g_strdup_printf("/proc/%s/status", process);
    char text[8192];
    const char *line = os_read_text(path, text, sizeof text) ? strstr(text, field) : NULL;
    return line ? g_ascii_strtoull(line + strlen(field), NULL, base) : 0;
}

/* The program is our grandparent: see os_run_program. */
int os_signal_pending_in_program(const sigset_t *signals)
{
    char process[24] = "self";
    for (int generation = 0; generation < 2; generation++)
        g_snprintf(process, sizeof process, "%u", (unsigned)status_number(process, "\nPPid:", 10));
    uint64_t pending = status_number(process, "\nShdPnd:", 16);
    for (int number = 1; number <= 64; number++)
        if ((pending >> (number - 1) & 1) && number != SIGCHLD && sigismember(signals, number) == 1)
            return number;
    return 0;
}
