#include "tool/cli/recording/leaks.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "format/file_names.h"
#include "tool/cli/recording/linux/outside_process.h"
#include "tool/leaks/scan.h"
#include "tool/process/permission.h"

enum { EXITING_OPERANDS = 5 };

static bool save(const char *folder, const char *image_name, const struct leak_scan *scan, struct error *error)
{
    return leaks_file_write(folder, image_name, scan) ||
           error_set(error, "the result cannot be written to %.500s: %s", folder, g_strerror(errno));
}

static pid_t find_pid(const struct capture *capture, const struct process *process, GArray **namespaces)
{
    int fd = openat(capture->directory_fd, process->file_name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    pid_t pid = fd < 0 ? 0 : (pid_t)outside_process_find(fd, &process->file.header, namespaces);
    if (fd >= 0)
        close(fd);
    return pid;
}

static bool scan_running(const struct capture *capture, const struct process *process, GArray **namespaces,
                         struct error *error)
{
    pid_t pid = find_pid(capture, process, namespaces);
    if (!pid && proc_live_thread((pid_t)process->pid) && geteuid() != 0)
        return process_explain_refusal((pid_t)process->pid, EACCES, error);
    if (!pid)
        return error_set(error, "it has ended, or cannot be seen from this PID namespace");
    struct leak_scan *scan = scan_process(&(struct scan_request){capture->path, process->file_name, pid, {0}});
    bool is_done =
        scan->failure ? error_set(error, "%s", scan->failure) : save(capture->path, process->file_name, scan, error);
    leak_scan_free(scan);
    return is_done;
}

bool leaks_scan_running(const char *capture_path, struct error *error)
{
    struct capture *capture = capture_open(capture_path, error);
    if (!capture)
        return false;
    g_autoptr(GArray) namespaces = NULL;
    unsigned scanned = 0, failed = 0;
    error_set(error, "cannot scan %.500s: %s", capture->path,
              capture_is_from_windows(capture) ? "it was recorded on Windows, where ctl can only take a snapshot"
                                               : "the recording has ended; to scan at exit, use run --leaks");
    EACH_POINTER (struct process, process, capture->processes) {
        struct error cause;
        if (process->ending != ENDING_RUNNING)
            continue;
        if (scan_running(capture, process, &namespaces, &cause)) {
            scanned++;
            continue;
        }
        if (failed++)
            cli_say("%s", error->text);
        error_set(error, "cannot scan %.100s (%u): %.600s", process->name, process->pid, cause.text);
    }
    if (scanned && failed)
        cli_say("%s", error->text);
    capture_close(capture);
    return scanned > 0;
}

/* The library runs this as a process exits: scan CAPTURE IMAGE TID SP THREAD_POINTER. */
int scan_main(struct invocation *invocation)
{
    char **operands = invocation->operands;
    if (invocation->operand_count != EXITING_OPERANDS || !has_suffix(operands[1], IMAGE_SUFFIX))
        return cli_fail(invocation, "scan is for the library's use; try: spall-alloc ctl CAPTURE leaks");
    struct scan_request request = {operands[0],
                                   operands[1],
                                   (pid_t)g_ascii_strtoull(operands[1], NULL, 10),
                                   {(pid_t)g_ascii_strtoull(operands[2], NULL, 10),
                                    g_ascii_strtoull(operands[3], NULL, 10), g_ascii_strtoull(operands[4], NULL, 10)}};
    struct leak_scan *scan = scan_process(&request);
    struct error error;
    if (!save(request.capture_path, request.image_name, scan, &error))
        cli_say("process %d was not scanned for leaks: %s", (int)request.pid,
                scan->failure ? scan->failure : error.text);
    leak_scan_free(scan);
    return STATUS_DONE;
}
