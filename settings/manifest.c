#include "settings/manifest.h"

#include <stdio.h>
#include <string.h>

#include "format/checksum.h"
#include "os/clock.h"
#include "os/mapped_file.h"

uint64_t manifest_output_hash(const struct settings *settings)
{
    return checksum(settings->output, strlen(settings->output), 0);
}

void manifest_describe(struct manifest *manifest, const struct settings *settings, const char *program, uint32_t pid)
{
    memset(manifest, 0, sizeof *manifest);
    manifest->start_ns = os_monotonic_ns();
    manifest->start_wall_ns = os_wall_clock_ns();
    manifest->max_size = settings->max_size;
    manifest->output_hash = manifest_output_hash(settings);
    manifest->rate = settings->rate;
    manifest->first_pid = pid;
    manifest->flags = settings->follows_children ? 0 : MANIFEST_FIRST_ONLY;
    manifest->flags |= os_counter_is_trusted() ? MANIFEST_COUNTER_TRUSTED : 0;
    manifest->flags |= OS_HAS_COMMAND ? 0 : MANIFEST_WINDOWS;
    manifest->path_namespace = os_path_namespace();
    manifest->bytes_used = sizeof *manifest;
    manifest->control.is_paused = settings->starts_paused;
    snprintf(manifest->program, sizeof manifest->program, "%s", program);
}
