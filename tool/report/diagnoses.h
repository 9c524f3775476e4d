/* What may be the matter with one process's recording. */
#pragma once

#include "tool/capture/capture.h"

/* Returns new words that follow the process's name, or NULL. */
typedef char *diagnosis(const struct process *process);

struct check_up {
    diagnosis *diagnose;
    bool is_loss; /* otherwise it only explains */
    bool needs_replay;
};

/* In the order in which they are told. The last has no `diagnose`. */
extern const struct check_up check_ups[];
