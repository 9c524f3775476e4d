/* Which figures (enum figure) a process's loss cannot make wrong within a window. */
#pragma once

#include "tool/report/diagnostics.h"

unsigned spared_by_running(const struct process *process, struct window window);
unsigned spared_by_other_malloc(const struct process *process, struct window window);
unsigned spared_by_counted_losses(const struct process *process, struct window window);
/* A time at rate 0 counts as a pause. */
unsigned spared_by_pauses(const struct process *process, struct window window);
