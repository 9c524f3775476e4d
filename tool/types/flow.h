/* Data-flow analysis: computes the machine state at an instruction by joining all the paths that lead to it. */
#pragma once

#include "tool/types/machine.h"

/* Sets `machine` to the state just before instruction `index`. False if no path leads there. */
bool flow_run_to(struct machine *machine, struct routine *routine, uint32_t index);

/* Whether execution can continue with the next instruction. */
bool flow_falls_through(struct routine *routine, uint32_t index);
