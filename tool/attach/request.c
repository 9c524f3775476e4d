#include "tool/attach/request.h"

#include <dlfcn.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/loader.h"
#include "tool/attach/code_changes.h"
#include "tool/attach/injection.h"
#include "tool/attach/preflight.h"
#include "tool/attach/safe_point.h"
#include "tool/symbols/elf_file.h"

/* However short the time for finding a safe point, a call that has begun gets this long. It may have to plan patches.
 */
#define MIN_CALL_NS UINT64_C(30000000000)

static uint64_t deadline_after(uint64_t timeout_ns)
{
    uint64_t now = os_monotonic_ns();
    return now + MIN(timeout_ns, UINT64_MAX - now);
}

bool request_check(const struct request_route *route, struct error *error)
{
    struct target target;
    bool is_fit = target_open(&target, route->pid, deadline_after(route->timeout_ns), error) &&
                  (target.library_name ||
                   preflight_check_path(route->pid, route->library, "install spall-alloc where it can", error));
    target_close(&target);
    return is_fit;
}

static void describe_library(const char *path, struct attach_request *request)
{
    request->size = sizeof *request;
    int fd = elf_file_open(path);
    if (fd < 0)
        return;
    elf_build_id_bytes(elf_file_summarize(fd).build_id, request->build_id, sizeof request->build_id);
    close(fd);
}

static char *marked_path(const char *library)
{
    g_autofree char *folder = g_path_get_dirname(library);
    g_autofree char *name = g_path_get_basename(library);
    return g_strconcat(folder, OS_ATTACH_PATH_MARK, name, NULL);
}

static bool call_library(const struct request_route *route, const struct target *target, struct attach_request *request,
                         struct error *error)
{
    if (!target->library_name && request->action != ATTACH_BEGIN)
        return error_set(error, "it has started another program");
    struct traced_thread thread;
    if (!safe_point_find(target, deadline_after(route->timeout_ns), route->is_cancelled, &thread, error))
        return false;
    g_autofree char *path = target->library_name ? g_strdup(target->library_name) : marked_path(route->library);
    /* A library that loads later announces itself to --trace through a symbol of ours, which it must be able to see. */
    int flags = RTLD_NOW | (request->settings.traced[0] ? RTLD_GLOBAL : RTLD_LOCAL);
    const struct injection injection = {path, ATTACH_ENTRY, flags, request, sizeof *request};
    return injection_run(target, &thread, &injection, deadline_after(MAX(route->timeout_ns, MIN_CALL_NS)), error);
}

static bool send_once(const struct request_route *route, struct attach_request *request, struct error *error)
{
    request->answer = ANSWER_FAILED;
    request->changes = (struct code_changes){0};
    struct target target;
    bool is_sent = target_open(&target, route->pid, deadline_after(route->timeout_ns), error) &&
                   call_library(route, &target, request, error) &&
                   code_changes_apply(&target, &request->changes, deadline_after(route->timeout_ns), error);
    target_close(&target);
    return is_sent;
}

bool request_send(const struct request_route *route, struct attach_request *request, struct error *error)
{
    describe_library(route->library, request);
    if (!send_once(route, request, error) || (request->answer == ANSWER_AGAIN && !send_once(route, request, error)))
        return false;
    return request->answer == ANSWER_DONE || error_set(error, "%.*s", (int)sizeof error->text - 1, request->error.text);
}
