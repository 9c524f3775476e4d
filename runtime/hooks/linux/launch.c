#include "runtime/hooks/linux/launch.h"

#include "os/critical.h"
#include "runtime/lifecycle/lifecycle.h"
#include "runtime/output/capture.h"
#include "runtime/output/image.h"
#include "runtime/output/notes.h"

void launch_note(uint32_t pid, const char *path, uint64_t time_ns, bool failed)
{
    if (os_in_critical_section() || lifecycle_initialise(0) != PHASE_RECORDING)
        return;
    if (!(capture.manifest->flags & MANIFEST_FIRST_ONLY) || pid == image.pid)
        notes_write_launch(pid, path, time_ns, failed);
}
