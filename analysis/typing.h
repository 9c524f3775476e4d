/* Gives an untagged heap sample the type that its stack and size prove. */
#pragma once

#include "analysis/replay.h"

#define TAG_EVIDENCE "tagged by the program"

/* Sets `type` and `evidence`, or leaves them NULL. */
void typing_infer(struct names *names, struct sample *sample);
