/* The scopes, names and snapshots of spall_alloc.h. */
#include <spall_alloc.h>

#include <stdio.h>
#include <string.h>

#include "os/critical.h"
#include "runtime/lifecycle/lifecycle.h"
#include "runtime/lifecycle/requests.h"
#include "runtime/output/notes.h"
#include "runtime/trace/guard.h"
#include "runtime/trace/nesting.h"

const char *spall_scope_begin(const char *name)
{
    struct cpu_frame from = CPU_CALLER_FRAME();
    struct thread *thread = lifecycle_initialise_and_enter(from);
    if (thread) {
        struct walk walk;
        walk_start(&walk, from, &thread->readable);
        if (!thread->is_paused)
            nesting_open(thread, &walk, OPEN_SCOPE, (uintptr_t)name, 0);
        guard_leave(thread);
    }
    return name;
}

void spall_scope_end(const char *const *name)
{
    struct cpu_frame from = CPU_CALLER_FRAME();
    struct thread *thread = lifecycle_initialise_and_enter(from);
    if (thread) {
        struct walk walk;
        walk_start(&walk, from, &thread->readable);
        nesting_close(thread, &walk, OPEN_SCOPE, (uintptr_t)*name, false);
        guard_leave(thread);
    }
}

void spall_name_thread(const char *name)
{
    lifecycle_initialise(0);
    struct thread *thread = name ? guard_enter(CPU_CALLER_FRAME()) : NULL;
    if (!thread)
        return;
    if (strncmp(thread->name, name, sizeof thread->name - 1) != 0) {
        bool is_recording = guard_join_recording(thread);
        os_critical_enter();
        snprintf(thread->name, sizeof thread->name, "%s", name);
        if (is_recording)
            notes_write_name(thread->stream, notes_bounded_string(thread->name));
        os_critical_leave();
    }
    guard_leave(thread);
}

void spall_name_process(const char *name)
{
    if (name)
        request_name_process(name);
}

bool spall_snapshot(const char *name)
{
    return request_snapshot(name ? name : "");
}
