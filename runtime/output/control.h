/* What `spall-alloc ctl` has asked of the recording, read from a view of the manifest.
 * Any thread; no allocation; signal-safe. */
#pragma once

#include "format/layout.h"
#include "os/cpu.h"

/* At a fixed place, so that the fast paths need no pointer. All zero while there is no view. */
union control_view {
    struct manifest manifest;
    _Alignas(CPU_MAX_PAGE_SIZE) char whole[CPU_MAX_PAGE_SIZE];
};
extern union control_view control_view OS_HIDDEN;

/* For capture.c. */
void control_attach(int manifest_fd);
void control_detach(void);

static inline bool control_is_paused(void)
{
    return LOAD_RELAXED(control_view.manifest.control.is_paused) != 0;
}

/* The rate that was last asked for, or else the one of the settings. */
struct rate control_rate(void);
