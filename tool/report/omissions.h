/* Words for what a recording was asked to leave out. Each returns a new sentence, or NULL if nothing was. */
#pragma once

#include "tool/capture/capture.h"

char *omission_by_ring(const struct capture *capture);
char *omission_of_processes(const struct capture *capture);
char *omission_by_pauses(const struct process *process);
/* Known only after a replay. */
char *omission_by_rate_zero(const struct process *process);

/* By --only, --keep-slow, --skip, --min-duration and --max-depth. */
char *omission_by_filters(const struct capture *capture);
/* Known only after a replay. */
char *omission_by_holding_back(const struct capture *capture);
/* Names the first few functions if there has been a replay. */
char *omission_by_muting(const struct capture *capture);
