/* Interposes the libc calls that exec, exit, or unload code. Each is recorded and passed on unchanged. */
#include <stdarg.h>

#include "os/clock.h"
#include "os/critical.h"
#include "os/loader.h"
#include "runtime/hooks/dlclose.h"
#include "runtime/hooks/linux/bypass.h"
#include "runtime/hooks/linux/launch.h"
#include "runtime/hooks/linux/next_calls.h"
#include "runtime/lifecycle/ending.h"
#include "runtime/output/notes.h"

static void before_exec(const char *path)
{
    launch_note((uint32_t)getpid(), path, os_monotonic_ns(), false);
    recording_sync();
}

static int after_failed_exec(int result)
{
    launch_note((uint32_t)getpid(), "", os_monotonic_ns(), true);
    return result;
}

static int exec_file(const char *path, char *const arguments[], char *const environment[])
{
    before_exec(path);
    return after_failed_exec(next_calls()->execve(path, arguments, environment));
}

static int exec_from_path(const char *name, char *const arguments[], char *const environment[])
{
    before_exec(name);
    return after_failed_exec(next_calls()->execvpe(name, arguments, environment));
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
    return after_failed_exec(next_calls()->fexecve(fd, arguments, environment));
}

OS_EXPORT int execveat(int folder, const char *path, char *const arguments[], char *const environment[], int flags)
{
    before_exec(path);
    return after_failed_exec(next_calls()->execveat(folder, path, arguments, environment, flags));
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

OS_EXPORT int dlclose(void *library)
{
    bypass_check_bindings();
    notes_write_idle_modules();
    notes_check_module_files();
    os_unload_begin();
    int result = next_calls()->dlclose(library);
    os_unload_end();
    dlclose_notice_unloads();
    return result;
}

static _Noreturn void exit_now(int status)
{
    recording_end_at_exit(status);
    next_calls()->_exit(status);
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

static int quick_exit_status;

static void at_quick_exit_end(void)
{
    recording_end_at_exit(quick_exit_status);
}

static _Noreturn void exit_quickly(__typeof__(quick_exit) *next, int status)
{
    quick_exit_status = status;
    next(status);
    __builtin_unreachable();
}

#ifdef __x86_64__
#define OLD_QUICK_EXIT "GLIBC_2.10"
#else
#define OLD_QUICK_EXIT "GLIBC_2.17"
#endif

/* Before glibc 2.24 it also ran the destructors of thread-local objects. */
static __typeof__(quick_exit) *next_old_quick_exit;

__attribute__((constructor)) static void prepare_quick_exit(void)
{
    at_quick_exit(at_quick_exit_end);
    os_critical_enter();
    next_old_quick_exit = (__typeof__(quick_exit) *)os_next_symbol_version("quick_exit", OLD_QUICK_EXIT);
    os_critical_leave();
}

OS_EXPORT void versioned_quick_exit(int status);
OS_EXPORT void versioned_old_quick_exit(int status);
EXPORT_VERSION(versioned_quick_exit, "quick_exit@@GLIBC_2.24");
EXPORT_VERSION(versioned_old_quick_exit, "quick_exit@" OLD_QUICK_EXIT);

void versioned_quick_exit(int status)
{
    exit_quickly(next_calls()->quick_exit, status);
}

void versioned_old_quick_exit(int status)
{
    exit_quickly(next_old_quick_exit ? next_old_quick_exit : next_calls()->quick_exit, status);
}
