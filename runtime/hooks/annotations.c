/* The scopes, names and snapshots of spall_alloc.h. */
#include <spall_alloc.h>

#include <stdio.h>
#include <string.h>

#include "os/critical.h"
#include "runtime/lifecycle/lifecycle.h"
#include "runtime/output/notes.h"
#include "runtime/trace/guard.h"
#include "runtime/trace/nesting.h"

const char *spall_scope_begin(const char *name)
{
    struct cpu_frame from = CPU_CALLER_FRAME();
    struct thread *thread = event_begin_recording(from);
    if (thread) {
        struct walk walk;
        walk_start(&walk, from, &thread->readable);
        if (!thread->is_paused)
            nesting_open(thread, &walk, OPEN_SCOPE, (uintptr_t)name, 0);
        event_end(thread);
    }
    return name;
}

void spall_scope_end(const char *const *name)
{
    struct cpu_frame from = CPU_CALLER_FRAME();
    struct thread *thread = event_begin_recording(from);
    if (thread) {
        struct walk walk;
        walk_start(&walk, from, &thread->readable);
        nesting_close(thread, &walk, OPEN_SCOPE, (uintptr_t)*name, false);
        event_end(thread);
    }
}

void spall_name_thread(const char *name)
{
    life_phase(0);
    struct thread *thread = name ? event_begin(CPU_CALLER_FRAME()) : NULL;
    if (!thread)
        return;
    if (strncmp(thread->name, name, sizeof thread->name - 1) != 0) {
        bool is_recording = event_is_recording(thread);
        os_quiet_begin();
        snprintf(thread->name, sizeof thread->name, "%s", name);
        if (is_recording)
            notes_write_name(thread->stream, notes_bounded_string(thread->name));
        os_quiet_end();
    }
    event_end(thread);
}

void spall_name_process(const char *name)
{
    if (name)
        life_name_process(name);
}

bool spall_snapshot(const char *name)
{
    return life_snapshot(name ? name : "");
}
