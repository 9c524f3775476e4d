/* Finds the words of their command lines that tell processes of one name apart, as a.c and b.c do for two compilers.
 * Pages get shared, so only a few words go in, without their directories, and none that is or follows a long option. */
#pragma once

#include "tool/capture/capture.h"

/* By process: its words, or "". */
GPtrArray *distinctive_arguments(const struct capture *capture);
