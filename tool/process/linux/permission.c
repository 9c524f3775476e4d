#include "tool/process/permission.h"

#include <errno.h>
#include <linux/capability.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/file.h"
#include "tool/process/proc_files.h"

#define YAMA_SCOPE_FILE "/proc/sys/kernel/yama/ptrace_scope"

enum { YAMA_DESCENDANTS_ONLY = 1, YAMA_ADMIN_ONLY, YAMA_NEVER };

static long yama_scope(void)
{
    char text[16];
    return os_read_text(YAMA_SCOPE_FILE, text, sizeof text) ? strtol(text, NULL, 10) : 0;
}

static bool explain_other_user(uid_t owner, struct error *error)
{
    const struct passwd *user = getpwuid(owner);
    g_autofree char *name = user ? g_strdup(user->pw_name) : g_strdup_printf("%u", (unsigned)owner);
    return error_set(error, "it belongs to user %s; run this as that user, or %s", name,
                     geteuid() == 0 ? "with CAP_SYS_PTRACE" : "as root");
}

/* The files of a process that is not dumpable belong to root. */
static bool is_undumpable(pid_t tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", (int)tid);
    struct stat status;
    return stat(path, &status) == 0 && status.st_uid != geteuid();
}

bool process_explain_refusal(pid_t tid, int cause, struct error *error)
{
    if (!proc_live_thread(tid))
        return error_set(error, "it has ended");
    pid_t tracer = (pid_t)proc_status_number(tid, "TracerPid", 10);
    if (tracer) {
        g_autofree char *name = proc_read(tracer, "comm", NULL);
        return error_set(error, "it is already traced by process %d (%s)", (int)tracer, name ? g_strchomp(name) : "?");
    }
    if (cause != EPERM && cause != EACCES)
        return error_set(error, "ptrace failed: %s", g_strerror(cause));
    long scope = yama_scope();
    if (scope >= YAMA_NEVER)
        return error_set(error, "Yama forbids ptrace until the next boot (kernel.yama.ptrace_scope is %ld)", scope);
    if (!(proc_status_number(getpid(), "CapEff", 16) >> CAP_SYS_PTRACE & 1)) {
        uid_t owner = (uid_t)proc_status_number(tid, "Uid", 10);
        if (owner != geteuid())
            return explain_other_user(owner, error);
        if (is_undumpable(tid))
            return error_set(error, "it is setuid, has changed its user, or is not dumpable; run this as root");
        if (scope >= YAMA_DESCENDANTS_ONLY)
            return error_set(
                error, "Yama forbids it (kernel.yama.ptrace_scope is %ld); run this as root, or set that to 0", scope);
    }
    return error_set(error, "ptrace is not permitted; in a container, add CAP_SYS_PTRACE (--cap-add SYS_PTRACE)");
}
