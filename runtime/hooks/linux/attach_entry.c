/* The function that `spall-alloc attach` makes a thread call. That thread was stopped outside libc's locks, the loader,
 * the allocator and this library, so it may call all of them. */
#include <string.h>

#include "backtrace/modules.h"
#include "os/critical.h"
#include "os/loader.h"
#include "runtime/hooks/dlclose.h"
#include "runtime/lifecycle/attachment.h"
#include "runtime/lifecycle/lifecycle.h"
#include "runtime/lifecycle/recording.h"
#include "runtime/output/image.h"
#include "runtime/patch/attached_patches.h"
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

static enum attach_answer fail(struct attach_request *request, enum attach_answer answer, const char *reason)
{
    error_set(&request->error, "%s", reason);
    return answer;
}

static enum attach_answer open_recording(struct attach_request *request)
{
    if (!attached_patches_end(&request->changes) || request->changes.count > 0)
        return fail(request, ANSWER_AGAIN, "the patches of an earlier attach could not be removed");
    attached_patches_forget_muting();
    image_forget_conditions(CONDITION_HAS_PATCHES | CONDITION_THINNED_TO_FIT | CONDITION_REUSES_FILES);
    if (request->has_linked_allocator)
        image_note_condition(CONDITION_LINKED_ALLOCATOR);
    if (!attachment_open(request->capture, &request->settings, &request->error))
        return ANSWER_FAILED;
    if (!recording.settings.traced[0] || attached_patches_begin(recording.settings.traced, &request->changes))
        return ANSWER_DONE;
    attachment_close();
    attached_patches_end(&request->changes);
    return fail(request, ANSWER_FAILED, "it is out of memory");
}

static enum attach_answer begin(struct attach_request *request)
{
    if (!attachment_make_way(&request->error))
        return ANSWER_FAILED;
    /* Frees must reach us before the first allocation is recorded. */
    bool is_bound = rebind(true);
    /* Since an earlier recording, libraries may have come and gone unseen. */
    os_next_iterate_objects((void *)drop_old_modules, NULL);
    enum attach_answer answer = is_bound
                                    ? open_recording(request)
                                    : fail(request, ANSWER_FAILED, "the system does not let its calls be redirected");
    if (answer != ANSWER_DONE)
        rebind(false);
    return answer;
}

static enum attach_answer end(struct attach_request *request)
{
    if (!attachment_close())
        return ANSWER_DONE;
    bool is_listed = attached_patches_end(&request->changes);
    if (!rebind(false))
        return fail(request, ANSWER_FAILED, "the system does not let its calls be restored");
    return is_listed ? ANSWER_DONE : fail(request, ANSWER_FAILED, "it is out of memory");
}

void attach_entry(struct attach_request *request)
{
    if (!is_for_this_build(request)) {
        error_set(&request->error, "it has another version of libspall-alloc loaded; use that version's command");
        return;
    }
    lifecycle_initialise(0);
    os_critical_enter();
    /* Two commands may each have borrowed a thread. A forked child has a new generation, so it is never busy. */
    static _Atomic uint32_t busy_generation;
    if (atomic_exchange(&busy_generation, os_generation()) == os_generation()) {
        error_set(&request->error, "another attach is entering or leaving it");
    } else {
        request->answer = request->action == ATTACH_BEGIN ? begin(request) : end(request);
        busy_generation = 0;
    }
    os_critical_leave();
}
