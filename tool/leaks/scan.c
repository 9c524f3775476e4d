#include "tool/leaks/scan.h"

#include <unistd.h>

#include "os/clock.h"
#include "tool/leaks/analysis.h"

#define STOP_TIMEOUT_NS UINT64_C(10000000000)

/* A block whose free is missing from the capture would look lost. */
static bool check_frees(const struct process *process, bool is_at_exit, struct error *error)
{
    const struct image_header *header = &process->file.header;
    if (process->file.status != PREAMBLE_VALID || !process->is_in_use)
        return error_set(error, "its recording has ended");
    if (!header->own_memory)
        return error_set(error, "it is recorded by an older version of spall-alloc");
    if (header->stop_reason)
        return error_set(error, "its recording has stopped, so later frees are unknown");
    if (header->conditions & (CONDITION_MALLOC_SHADOWED | CONDITION_VALGRIND) &&
        !(header->conditions & CONDITION_MALLOC_REACHED))
        return error_set(error, "its allocations do not reach spall-alloc");
    if ((header->conditions & CONDITION_UNMAPPED) && !is_at_exit)
        return error_set(error, "its newest frees are not in the capture yet, as its thread buffers are not mapped");
    return true;
}

static struct process *find_process(const struct capture *capture, const char *image_name, struct error *error)
{
    EACH_POINTER (struct process, process, capture->processes)
        if (strcmp(process->file_name, image_name) == 0)
            return process;
    error_set(error, "its file is no longer in the capture");
    return NULL;
}

/* Otherwise a pid would name one process for ptrace, and another in /proc. */
static bool sees_own_pids(void)
{
    g_autofree char *self = g_file_read_link("/proc/self", NULL);
    return self && g_ascii_strtoll(self, NULL, 10) == getpid();
}

static bool run(const struct scan_request *request, struct leak_scan *scan, struct error *error)
{
    struct stopped_process stopped;
    struct process_copy copy = {0};
    if (!sees_own_pids())
        return error_set(error, "/proc is missing, or is that of another PID namespace");
    uint64_t start_ns = os_monotonic_ns();
    if (!process_stop_others(&stopped, request->pid, request->exiting.tid, STOP_TIMEOUT_NS, error))
        return false;
    struct capture *capture = capture_open_lineage(request->capture_path, request->image_name, error);
    struct process *process = capture ? find_process(capture, request->image_name, error) : NULL;
    scan->time_ns = os_monotonic_ns();
    bool is_copied = process && check_frees(process, scan->is_at_exit, error) &&
                     process_copy_take(&copy, &stopped, request->exiting, process->file.header.own_memory, error);
    if (!scan->is_at_exit)
        process_resume(&stopped);
    scan->pause_ns = os_monotonic_ns() - start_ns;
    is_copied = is_copied && process_copy_finish(&copy, error);
    if (is_copied) {
        scan->scanned_bytes = copy.memory->scanned_bytes;
        analysis_run(process, &copy, scan);
    }
    process_copy_clear(&copy);
    capture_close(capture);
    /* Threads that run on after the program's destructors could crash, so they get as little time as possible. */
    if (scan->is_at_exit) {
        scan->pause_ns = os_monotonic_ns() - start_ns;
        process_resume(&stopped);
    }
    return is_copied;
}

struct leak_scan *scan_process(const struct scan_request *request)
{
    struct leak_scan *scan = leak_scan_new();
    struct error error;
    scan->is_at_exit = request->exiting.tid != 0;
    if (!run(request, scan, &error))
        scan->failure = intern(error.text);
    return scan;
}
