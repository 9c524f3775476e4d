/* The hooks for the allocation functions that modules import. Each passes its call to the function that it replaced.
 * The hooks follow the rules of sampling.h. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whose function a name is. The C library takes its blocks from the system's heap. */
enum hooked_owner { NOT_HOOKED, HOOKED_C_LIBRARY, HOOKED_HEAP };
enum hooked_owner hooks_owner(const char *name);

/* The hook that calls `target`, which is the function of that name in some library. 0 if there are too many such
 * libraries. Under the loader's lock. */
uintptr_t hooks_find(const char *name, uintptr_t target);
