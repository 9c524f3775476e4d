#include "runtime/lifecycle/exit_scan.h"

#include <stdio.h>

#include "backtrace/walk.h"
#include "os/process.h"
#include "runtime/output/capture.h"
#include "runtime/output/capture_file.h"
#include "runtime/output/command.h"
#include "runtime/output/image_file.h"
#include "runtime/output/message.h"

static struct {
    char thread_id[16], sp[24], thread_pointer[24];
} exiting;

/* Once main has returned, libc's frames lie where main's was, and their gaps still hold its variables. */
static uintptr_t start_of_live_stack(struct cpu_frame from)
{
    struct readable_range readable = {0};
    struct walk walk;
    walk_start(&walk, from, &readable);
    walk_leave_library(&walk);
    while (os_is_libc_address(walk.frame.pc) && walk_step(&walk) && !walk.was_interrupted) {
    }
    uintptr_t sp = walk.frame.sp;
    return !walk_step(&walk) && walk.rule.kind == RULE_OUTERMOST && os_is_thread_stack_end(walk.frame.pc, sp, true)
               ? sp
               : from.sp;
}

static void run_command(void)
{
    char *arguments[] = {
        NULL, "scan", capture.path, image_file.name, exiting.thread_id, exiting.sp, exiting.thread_pointer, NULL};
    if (!command_run(arguments, (const int[]){-1, -1, message_destination()}))
        message_say("%s was not scanned for leaks, because the spall-alloc command failed or could not be run",
                    os_program_name());
}

void exit_scan_run(struct cpu_frame from, bool is_exiting)
{
    snprintf(exiting.thread_id, sizeof exiting.thread_id, "%u", (unsigned)os_thread_id());
    snprintf(exiting.sp, sizeof exiting.sp, "%llu", (unsigned long long)start_of_live_stack(from));
    snprintf(exiting.thread_pointer, sizeof exiting.thread_pointer, "%llu",
             (unsigned long long)(uintptr_t)__builtin_thread_pointer());
    capture_file_find_directory();
    os_let_descendants_trace();
    if (is_exiting)
        os_run_ignoring_signals(run_command);
    else
        run_command();
}
