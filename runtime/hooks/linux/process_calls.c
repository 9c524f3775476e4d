/* Interposes the libc calls that start programs, exit, or unload code. Each is recorded and passed on unchanged. If a
 * program is started and the library never loads into it, the capture then gets a warning. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/critical.h"
#include "os/loader.h"
#include "runtime/hooks/dlclose.h"
#include "runtime/lifecycle/ending.h"
#include "runtime/lifecycle/lifecycle.h"
#include "runtime/lifecycle/recording.h"
#include "runtime/output/capture.h"
#include "runtime/output/image.h"
#include "runtime/output/notes.h"

#define EACH_CALL(X)                                                                                                   \
    X(execve)                                                                                                          \
    X(execvpe)                                                                                                         \
    X(fexecve) X(execveat) X(posix_spawn) X(posix_spawnp) X(dlclose) X(_exit) X(quick_exit) X(daemon) X(system) X(popen)

#define DECLARE(name) __typeof__(name) *name;
static struct {
    EACH_CALL(DECLARE)
} next;

/* Ahead of time where possible: dlsym is not safe in a signal handler or after vfork, and these calls are. */
__attribute__((constructor)) static void find_next(void)
{
    static _Atomic bool is_found;
    if (is_found)
        return;
    os_critical_enter();
#define FIND(name) *(void **)&next.name = os_next_symbol(#name);
    EACH_CALL(FIND)
    os_critical_leave();
    is_found = true;
}

static void note_launch(pid_t pid, const char *path, uint64_t time_ns, bool failed)
{
    if (os_in_critical_section() || lifecycle_initialise(0) != PHASE_RECORDING)
        return;
    if (!(capture.manifest->flags & MANIFEST_FIRST_ONLY) || (uint32_t)pid == image.pid)
        notes_write_launch((uint32_t)pid, path, time_ns, failed);
}

static void before_exec(const char *path)
{
    find_next();
    note_launch(getpid(), path, os_monotonic_ns(), false);
    recording_sync();
}

static int after_failed_exec(int result)
{
    note_launch(getpid(), "", os_monotonic_ns(), true);
    return result;
}

static int exec_file(const char *path, char *const arguments[], char *const environment[])
{
    before_exec(path);
    return after_failed_exec(next.execve(path, arguments, environment));
}

static int exec_from_path(const char *name, char *const arguments[], char *const environment[])
{
    before_exec(name);
    return after_failed_exec(next.execvpe(name, arguments, environment));
}

OS_EXPORT int execve(const char *path, char *const arguments[], char *const environment[])
{
    return exec_file(path, arguments, environment);
}

OS_EXPORT int execv(const char *path, char *const arguments[])
{
    return exec_file(path, arguments, environ);
}

OS_EXPORT int execvpe(const char *name, char *const arguments[], char *const environment[])
{
    return exec_from_path(name, arguments, environment);
}

OS_EXPORT int execvp(const char *name, char *const arguments[])
{
    return exec_from_path(name, arguments, environ);
}

OS_EXPORT int fexecve(int fd, char *const arguments[], char *const environment[])
{
    before_exec(arguments[0] ? arguments[0] : "");
    return after_failed_exec(next.fexecve(fd, arguments, environment));
}

OS_EXPORT int execveat(int folder, const char *path, char *const arguments[], char *const environment[], int flags)
{
    before_exec(path);
    return after_failed_exec(next.execveat(folder, path, arguments, environment, flags));
}

static int exec_list(__typeof__(exec_file) *exec, const char *path, const char *first, va_list rest,
                     bool has_environment)
{
    va_list counting;
    size_t count = 0;
    va_copy(counting, rest);
    for (const char *argument = first; argument; argument = va_arg(counting, const char *))
        count++;
    va_end(counting);
    const char *arguments[count + 1];
    arguments[0] = first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, const char *);
    return exec(path, (char *const *)arguments, has_environment ? va_arg(rest, char *const *) : environ);
}

#define DEFINE_LIST_EXEC(name, exec, has_environment)                                                                  \
    OS_EXPORT int name(const char *path, const char *first, ...)                                                       \
    {                                                                                                                  \
        va_list rest;                                                                                                  \
        va_start(rest, first);                                                                                         \
        int result = exec_list(exec, path, first, rest, has_environment);                                              \
        va_end(rest);                                                                                                  \
        return result;                                                                                                 \
    }
DEFINE_LIST_EXEC(execl, exec_file, false)
DEFINE_LIST_EXEC(execle, exec_file, true)
DEFINE_LIST_EXEC(execlp, exec_from_path, false)

#define DEFINE_SPAWN(name)                                                                                             \
    OS_EXPORT int name(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,                        \
                       const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[])        \
    {                                                                                                                  \
        find_next();                                                                                                   \
        pid_t unwanted;                                                                                                \
        pid_t *child = pid ? pid : &unwanted;                                                                          \
        uint64_t time_ns = os_monotonic_ns();                                                                          \
        int error = next.name(child, path, actions, attributes, arguments, environment);                               \
        if (!error)                                                                                                    \
            note_launch(*child, path, time_ns, false);                                                                 \
        return error;                                                                                                  \
    }
DEFINE_SPAWN(posix_spawn)
DEFINE_SPAWN(posix_spawnp)

/* libc does not tell us the shell's pid, so a launch is recorded only if the shell will not load the library. */
static void note_shell(void)
{
    find_next();
    if (!recording_is_inherited())
        note_launch(0, "/bin/sh", os_monotonic_ns(), false);
}

OS_EXPORT int system(const char *line)
{
    note_shell();
    return next.system(line);
}

OS_EXPORT FILE *popen(const char *line, const char *mode)
{
    note_shell();
    return next.popen(line, mode);
}

OS_EXPORT int dlclose(void *library)
{
    find_next();
    dlclose_check_bindings();
    os_unload_begin();
    int result = next.dlclose(library);
    os_unload_end();
    dlclose_notice_unloads();
    return result;
}

static _Noreturn void exit_now(int status)
{
    find_next();
    recording_end_at_exit(status);
    next._exit(status);
    __builtin_unreachable();
}

OS_EXPORT void _exit(int status)
{
    exit_now(status);
}

OS_EXPORT void _Exit(int status)
{
    exit_now(status);
}

static OS_THREAD_LOCAL bool is_in_daemon;

/* daemon's parent exits through libc's internal _exit, so this fork handler is our last chance to end its image. */
static void after_fork_in_parent(void)
{
    if (is_in_daemon)
        recording_end_at_exit(EXIT_SUCCESS);
}

OS_EXPORT int daemon(int keeps_folder, int keeps_descriptors)
{
    find_next();
    is_in_daemon = true;
    int result = next.daemon(keeps_folder, keeps_descriptors);
    is_in_daemon = false;
    return result;
}

static int quick_exit_status;

static void at_quick_exit_end(void)
{
    recording_end_at_exit(quick_exit_status);
}

__attribute__((constructor)) static void register_handlers(void)
{
    pthread_atfork(NULL, after_fork_in_parent, NULL);
    at_quick_exit(at_quick_exit_end);
}

OS_EXPORT void quick_exit(int status)
{
    find_next();
    quick_exit_status = status;
    next.quick_exit(status);
    __builtin_unreachable();
}
