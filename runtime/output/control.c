#include "runtime/output/control.h"

#include "os/file.h"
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
