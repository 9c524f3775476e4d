/* DllMain, and the other signs of a module's, a thread's or the process's end. */
#include <string.h>

#include "os/critical.h"
#include "os/windows/imports.h"
#include "os/windows/win32.h"
#include "runtime/hooks/dlclose.h"
#include "runtime/lifecycle/ending.h"
#include "runtime/lifecycle/lifecycle.h"
#include "runtime/lifecycle/recording.h"
#include "runtime/output/capture.h"
#include "runtime/output/notes.h"
#include "runtime/trace/other_tracer.h"

BOOL WINAPI DllMain(HINSTANCE library, DWORD reason, void *is_exiting);

static _Atomic bool has_exit_status;
static _Atomic UINT exit_status;

/* DllMain is not told the status, and by then the other threads' names have gone with them. */
static void hook_exit_process(UINT status)
{
    exit_status = status;
    has_exit_status = true;
    os_critical_enter();
    recording_sync();
    os_critical_leave();
    ExitProcess(status);
}

/* Every C++ library and longjmp unwind with this. */
static void hook_unwind(void *frame, void *target, EXCEPTION_RECORD *exception, void *result, CONTEXT *context,
                        UNWIND_HISTORY_TABLE *history)
{
    thread_note_unwinding();
    RtlUnwindEx(frame, target, exception, result, context, history);
}

static uintptr_t choose_hook(const struct win32_module *importer, const char *name, uintptr_t target)
{
    (void)target;
    if (strcmp(name, "ExitProcess") == 0)
        return (uintptr_t)hook_exit_process;
    return strcmp(name, "RtlUnwindEx") == 0 && !importer->is_system ? (uintptr_t)hook_unwind : 0;
}

static void on_module_load(const struct win32_module *module)
{
    imports_redirect(module, choose_hook);
}

static void on_module_unload(bool has_left)
{
    if (has_left)
        dlclose_notice_unloads();
    else
        notes_write_idle_modules();
}

static void on_load(void)
{
    static struct win32_watcher watcher = {on_module_load, on_module_unload, NULL};
    lifecycle_initialise(0);
    other_tracer_find();
    win32_watch_modules(&watcher);
    os_critical_enter();
    if (recording.opener == OPENED_BY_ENVIRONMENT || recording.opener == OPENED_UNNAMED)
        capture_put_in_environment();
    os_critical_leave();
}

static void at_exit(void)
{
    notes_write_idle_modules();
    if (has_exit_status) {
        recording_end_at_exit((int)exit_status);
        return;
    }
    /* Its last thread has ended, with a status that we cannot see. */
    os_lock_critical(&recording.lock, LOCK_RECORDING);
    if (recording.opener != OPENED_BY_NOBODY)
        recording_end(END_CLOSED, 0);
    os_unlock_critical(&recording.lock);
}

BOOL WINAPI DllMain(HINSTANCE library, DWORD reason, void *is_exiting)
{
    (void)library, (void)is_exiting;
    if (reason == DLL_PROCESS_ATTACH)
        on_load();
    else if (reason == DLL_THREAD_DETACH)
        win32_end_thread();
    else if (reason == DLL_PROCESS_DETACH)
        at_exit();
    return TRUE;
}
