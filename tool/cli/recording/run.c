#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "tool/capture/formatting.h"
#include "tool/cli/recording/child.h"
#include "tool/cli/recording/program.h"
#include "tool/cli/recording/supervisor.h"
#include "tool/cli/recording/trace_check.h"

static int fail_to_run(const char *name, int cause, bool exists)
{
    if (cause == ENOENT && exists)
        cli_say("cannot run %s: its interpreter or loader was not found", name);
    else if (cause == ENOENT && !strchr(name, '/') && access(name, X_OK) == 0)
        cli_say("cannot run %s: not found in PATH; for the file here, write ./%s", name, name);
    else
        cli_say("cannot run %s: %s", name, g_strerror(cause));
    return cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

int run_main(struct invocation *invocation)
{
    struct error error;
    if (invocation->operand_count == 0)
        return cli_fail(invocation, "run needs a program, as in: %s", invocation->command->example);
    if (!supervisor_read_settings(invocation, &error) ||
        !program_set_preloads(cli_flag(invocation, "allocator"), &error))
        return cli_fail(invocation, "%s", error.text);
    const char *name = invocation->operands[0];
    g_autofree char *path = program_find(name);
    if (!path)
        return fail_to_run(name, errno, false);
    if (!trace_check(path, supervisor.settings.traced, &error))
        return cli_fail(invocation, "%s", error.text);

    struct child child;
    if (!child_prepare(&child, path, invocation->operands))
        return cli_fail(invocation, "cannot start a process: %s", g_strerror(errno));
    if (!supervisor_create_capture(short_path(path), child.pid, child.pid, program_obstacle(path), &error)) {
        child_cancel(&child);
        return cli_fail(invocation, "%s", error.text);
    }
    int cause = child_start(&child, supervisor.directory.capture, supervisor.directory.manifest_fd);
    if (cause) {
        capture_directory_remove(AT_FDCWD, supervisor.directory.capture);
        return fail_to_run(name, cause, true);
    }
    supervisor_start_exporter();
    supervisor_start(child.pid);
    int wait_status = child_wait(&child, supervisor_poll);
    supervisor_stop(wait_status);
    supervisor_export();
    return child_propagate_status(wait_status);
}
