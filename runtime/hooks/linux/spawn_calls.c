/* Interposes the libc calls that start a program in a new process. Each is recorded and passed on unchanged. */
#include <errno.h>
#include <string.h>
#include <wordexp.h>

#include "os/clock.h"
#include "os/critical.h"
#include "os/file.h"
#include "os/loader.h"
#include "runtime/hooks/linux/launch.h"
#include "runtime/hooks/linux/next_calls.h"
#include "runtime/lifecycle/recording.h"

/* `child` is for a pid, or for a pidfd. */
#define SPAWN_PARAMETERS                                                                                               \
    int *child, const char *path, const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes,      \
        char *const arguments[], char *const environment[]
typedef int spawn_function(SPAWN_PARAMETERS);

/* For the calls that few programs make, so that the others do not pay for the lookup. `version` may be NULL. */
static void *find_now(const char *name, const char *version)
{
    os_critical_enter();
    void *function = version ? os_next_symbol_version(name, version) : os_next_symbol(name);
    os_critical_leave();
    return function;
}

static int spawn(spawn_function *next, SPAWN_PARAMETERS)
{
    pid_t unwanted;
    child = child ? child : &unwanted;
    uint64_t time_ns = os_monotonic_ns();
    int error = next(child, path, actions, attributes, arguments, environment);
    if (!error)
        launch_note((uint32_t)*child, path, time_ns, false);
    return error;
}

/* 0 if /proc does not tell. */
static uint32_t pid_of(int pidfd)
{
    static const char label[] = "\nPid:";
    char path[48], text[256];
    os_critical_enter();
    snprintf(path, sizeof path, "/proc/thread-self/fdinfo/%d", pidfd);
    const char *line = os_read_text(path, text, sizeof text) ? strstr(text, label) : NULL;
    pid_t pid = line ? (pid_t)strtoul(line + strlen(label), NULL, 10) : 0;
    os_critical_leave();
    return pid > 0 ? (uint32_t)pid : 0;
}

static int spawn_with_pidfd(spawn_function *next, SPAWN_PARAMETERS)
{
    uint64_t time_ns = os_monotonic_ns();
    int error = next ? next(child, path, actions, attributes, arguments, environment) : ENOSYS;
    if (error || recording.opener == OPENED_BY_NOBODY)
        return error;
    uint32_t pid = child ? pid_of(*child) : 0;
    if (pid || environment != environ || !recording_is_inherited())
        launch_note(pid, path, time_ns, false);
    return 0;
}

#define DEFINE_SPAWN(function, how, next)                                                                              \
    OS_EXPORT spawn_function function;                                                                                 \
    int function(SPAWN_PARAMETERS)                                                                                     \
    {                                                                                                                  \
        return how((spawn_function *)(next), child, path, actions, attributes, arguments, environment);                \
    }

#ifdef __x86_64__
/* A program built before glibc 2.15 has the version that gives a file with no #! line to the shell. */
DEFINE_SPAWN(versioned_spawn, spawn, next_calls()->posix_spawn)
DEFINE_SPAWN(versioned_spawnp, spawn, next_calls()->posix_spawnp)
DEFINE_SPAWN(versioned_old_spawn, spawn, find_now("posix_spawn", "GLIBC_2.2.5"))
DEFINE_SPAWN(versioned_old_spawnp, spawn, find_now("posix_spawnp", "GLIBC_2.2.5"))
EXPORT_VERSION(versioned_spawn, "posix_spawn@@GLIBC_2.15");
EXPORT_VERSION(versioned_spawnp, "posix_spawnp@@GLIBC_2.15");
EXPORT_VERSION(versioned_old_spawn, "posix_spawn@GLIBC_2.2.5");
EXPORT_VERSION(versioned_old_spawnp, "posix_spawnp@GLIBC_2.2.5");
#else
DEFINE_SPAWN(posix_spawn, spawn, next_calls()->posix_spawn)
DEFINE_SPAWN(posix_spawnp, spawn, next_calls()->posix_spawnp)
#endif

/* Programs test for these with dlsym or a weak reference. Where libc may lack them, such a test must not find ours. */
#if __GLIBC_PREREQ(2, 39)
#define PIDFD_VERSION "@@GLIBC_2.39"
#else
#define PIDFD_VERSION "@GLIBC_2.39"
#endif
DEFINE_SPAWN(versioned_pidfd_spawn, spawn_with_pidfd, find_now("pidfd_spawn", NULL))
DEFINE_SPAWN(versioned_pidfd_spawnp, spawn_with_pidfd, find_now("pidfd_spawnp", NULL))
EXPORT_VERSION(versioned_pidfd_spawn, "pidfd_spawn" PIDFD_VERSION);
EXPORT_VERSION(versioned_pidfd_spawnp, "pidfd_spawnp" PIDFD_VERSION);

/* libc does not tell us the shell's pid, so a launch is recorded only if the shell will not load the library. */
static void note_shell(void)
{
    if (!recording_is_inherited())
        launch_note(0, "/bin/sh", os_monotonic_ns(), false);
}

OS_EXPORT int system(const char *line)
{
    note_shell();
    return next_calls()->system(line);
}

OS_EXPORT FILE *popen(const char *line, const char *mode)
{
    note_shell();
    return next_calls()->popen(line, mode);
}

static bool substitutes_command(const char *words)
{
    bool is_in_double_quotes = false;
    for (const char *at = words; at && *at; at = at ? at + 1 : NULL) {
        if (*at == '`' || (at[0] == '$' && at[1] == '(' && at[2] != '('))
            return true;
        if (*at == '\\' && at[1])
            at++;
        else if (*at == '"')
            is_in_double_quotes = !is_in_double_quotes;
        else if (*at == '\'' && !is_in_double_quotes)
            at = strchr(at + 1, '\'');
    }
    return false;
}

OS_EXPORT int wordexp(const char *words, wordexp_t *result, int flags)
{
    if (!(flags & WRDE_NOCMD) && substitutes_command(words))
        note_shell();
    return ((__typeof__(wordexp) *)find_now("wordexp", NULL))(words, result, flags);
}
