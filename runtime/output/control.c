#include "runtime/output/control.h"

#include "os/file.h"
#include "os/lock.h"
#include "os/memory.h"
#include "runtime/output/image.h"

union control_view control_view;

void control_attach(int manifest_fd)
{
    if (os_is_local(manifest_fd))
        os_view_file_at(&control_view, manifest_fd, sizeof control_view.manifest);
}

void control_detach(void)
{
    os_detach_view(&control_view, sizeof control_view.manifest);
}

struct rate control_rate(void)
{
    uint64_t packed = LOAD_RELAXED(control_view.manifest.control.rate);
    return packed ? control_unpack_rate(packed) : image.rate;
}

void control_notice(void)
{
    static struct os_lock lock;
    static _Atomic uint64_t noticed; /* the version plus the image's serial */
    uint64_t version = LOAD_ACQUIRE(control_view.manifest.control.version);
    uint32_t serial = LOAD_RELAXED(image.serial);
    if (LIKELY(LOAD_RELAXED(noticed) == version + serial) || (version == 0 && !control_is_paused()))
        return;
    os_lock_critical(&lock);
    if (atomic_exchange(&noticed, version + serial) != version + serial) {
        struct control_note note = {os_monotonic_ns(), control_rate(), control_is_paused()};
        image_append(serial, &(struct block_header){.kind = BLOCK_CONTROL}, &note, sizeof note);
    }
    os_unlock_critical(&lock);
}
