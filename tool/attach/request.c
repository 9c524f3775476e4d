#include "tool/attach/request.h"

#include <dlfcn.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/loader.h"
#include "tool/attach/injection.h"
#include "tool/attach/preflight.h"
#include "tool/attach/safe_point.h"
#include "tool/symbols/elf_file.h"

/* However short the time for finding a safe point, a call that has begun gets this long. */
#define MIN_CALL_NS UINT64_C(10000000000)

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

bool request_send(const struct request_route *route, struct attach_request *request, struct error *error)
{
    describe_library(route->library, request);
    request->is_done = false;
    uint64_t deadline_ns = deadline_after(route->timeout_ns);
    struct target target;
    struct traced_thread thread;
    bool is_sent = target_open(&target, route->pid, deadline_ns, error) &&
                   (target.library_name || request->action == ATTACH_BEGIN ||
                    error_set(error, "it has started another program")) &&
                   safe_point_find(&target, deadline_ns, route->is_cancelled, &thread, error);
    if (is_sent) {
        g_autofree char *path = target.library_name ? g_strdup(target.library_name) : marked_path(route->library);
        const struct injection injection = {path, ATTACH_ENTRY, RTLD_NOW, request, sizeof *request};
        is_sent =
            injection_run(&target, &thread, &injection, deadline_after(MAX(route->timeout_ns, MIN_CALL_NS)), error);
    }
    target_close(&target);
    return is_sent && (request->is_done || error_set(error, "%.*s", (int)sizeof error->text - 1, request->error.text));
}
