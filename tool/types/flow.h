/* What is known at each instruction of a function, from all the paths that lead there. */
#pragma once

#include "tool/types/machine.h"

/* Leaves the machine just before that instruction. False if no path was found to it. */
bool flow_run_to(struct machine *machine, struct routine *routine, uint32_t index);

/* Whether the next instruction can follow this one. */
bool flow_falls_through(struct routine *routine, uint32_t index);
