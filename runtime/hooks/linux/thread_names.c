/* Interposes the calls that name a thread. The name is copied to the thread's buffer at once, so it survives a kill.
 * One of them, prctl, also shows that the program is about to confine itself. */
#include <stdarg.h>
#include <string.h>

#include "os/critical.h"
#include "os/process.h"
#include "runtime/hooks/linux/next_calls.h"
#include "runtime/output/image.h"
#include "runtime/output/image_file.h"
#include "runtime/output/phase.h"
#include "runtime/trace/stream.h"

/* A server may name a thread for every request. */
enum { MAX_NAME_NOTES = 512, MAX_NAME_LENGTH = 15 };

static OS_THREAD_LOCAL pthread_t renamed;

static void sync_if_renamed(struct thread *thread)
{
    if (thread->calls.buffer.offset && thread->calls.buffer.header->thread_handle == (uintptr_t)renamed)
        stream_sync(thread);
}

/* Without this, a thread that never allocates could not be told from a mistyped name. */
static void write_name_note(pthread_t handle, const char *name)
{
    static _Atomic unsigned written;
    if (LOAD_RELAXED(written) < MAX_NAME_NOTES && written++ < MAX_NAME_NOTES)
        image_file_append(
            image.serial,
            &(struct block_header){.kind = BLOCK_THREAD_NAMED, .thread_id = os_thread_id_of((uintptr_t)handle)}, name,
            strnlen(name, MAX_NAME_LENGTH));
}

/* A thread that has no buffer yet reads its name when it gets one. */
static void note_name(pthread_t handle, const char *name)
{
    if (os_in_critical_section() || phase_now() != PHASE_RECORDING || !image_is_own())
        return;
    os_critical_enter();
    renamed = handle;
    if (handle != pthread_self())
        thread_visit_all(sync_if_renamed);
    else if (current_thread)
        stream_sync(current_thread);
    if (handle != pthread_self() || !current_thread || !current_thread->stream)
        write_name_note(handle, name);
    os_critical_leave();
}

OS_EXPORT int pthread_setname_np(pthread_t handle, const char *name)
{
    int error = next_calls()->pthread_setname_np(handle, name);
    if (!error)
        note_name(handle, name);
    return error;
}

OS_EXPORT int prctl(int option, ...)
{
    /* Like libc, take four more arguments whatever the option. */
    unsigned long values[4];
    va_list rest;
    va_start(rest, option);
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = va_arg(rest, unsigned long);
    va_end(rest);
    if (option == PR_SET_SECCOMP || option == PR_SET_NO_NEW_PRIVS)
        os_thread_usage_forbid();
    int result = next_calls()->prctl(option, values[0], values[1], values[2], values[3]);
    if (option == PR_SET_NAME && result == 0)
        note_name(pthread_self(), (const char *)values[0]);
    return result;
}
