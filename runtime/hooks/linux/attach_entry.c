/* The function that `spall-alloc attach` makes a thread call. That thread was stopped outside libc's locks, the loader,
 * the allocator and this library, so it may call all of them. */
#include <string.h>

#include "backtrace/modules.h"
#include "os/critical.h"
#include "os/loader.h"
#include "runtime/hooks/dlclose.h"
#include "runtime/lifecycle/attachment.h"
#include "runtime/lifecycle/lifecycle.h"
#include "settings/attach_request.h"

OS_EXPORT void attach_entry(struct attach_request *request) __asm__(ATTACH_ENTRY);

static bool is_for_this_build(const struct attach_request *request)
{
    uint8_t build_id[sizeof request->build_id] = {0};
    struct os_object own;
    if (os_find_object((uintptr_t)is_for_this_build, &own))
        os_object_build_id(&own, build_id, sizeof build_id);
    return request->size == sizeof *request && memcmp(request->build_id, build_id, sizeof build_id) == 0;
}

/* It runs as a callback of dl_iterate_phdr, so that no library is unmapped while it reads them. */
static int drop_old_modules(void *info, size_t size, void *context)
{
    (void)info, (void)size, (void)context;
    if (modules_drop_replaced())
        dlclose_forget_unloaded();
    return 1;
}

/* A program that has the library from its start is bound to it already. */
static bool rebind(bool is_to_us)
{
    return !os_was_attached() || os_attached_rebind(is_to_us);
}

static bool begin(struct attach_request *request)
{
    if (!attachment_make_way(&request->error))
        return false;
    /* Frees must reach us before the first allocation is recorded. */
    bool is_bound = rebind(true) || error_set(&request->error, "the system does not let its calls be redirected");
    /* Since an earlier recording, libraries may have come and gone unseen. */
    os_next_iterate_objects((void *)drop_old_modules, NULL);
    if (is_bound && attachment_open(request->capture, &request->settings, &request->error))
        return true;
    rebind(false);
    return false;
}

static bool end(struct attach_request *request)
{
    attachment_close();
    return rebind(false) || error_set(&request->error, "the system does not let its calls be restored");
}

void attach_entry(struct attach_request *request)
{
    if (!is_for_this_build(request)) {
        error_set(&request->error, "it has another version of libspall-alloc loaded; use that version's command");
        return;
    }
    lifecycle_initialise(0);
    os_critical_enter();
    request->is_done = request->action == ATTACH_BEGIN ? begin(request) : end(request);
    os_critical_leave();
}
