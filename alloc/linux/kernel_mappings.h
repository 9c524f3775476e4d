/* Asks the kernel about a mapping that was not recorded. It takes time in proportion to the number of mappings.
 * Any thread; no allocation; errno is kept; signal-safe. */
#pragma once

#include <stdint.h>

/* The mapping_flags of the anonymous mapping that holds `address`, or MAPPING_NONE. */
int kernel_mapping_flags(uintptr_t address);
