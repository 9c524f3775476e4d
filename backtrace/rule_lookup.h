/* Looks up the unwind rule at a code address, in the unwind tables of a loaded object.
 * Any thread; no allocation; no lock; signal-safe. */
#pragma once

#include "backtrace/rule.h"
#include "os/loader.h"

/* RULE_NO_TABLES if the tables do not cover the address, or describe a frame that no rule can. */
union rule rule_lookup(const struct os_object *object, uintptr_t address);

/* Where the function around `address` starts, going by the unwind tables, or 0. */
uintptr_t rule_lookup_function_start(uintptr_t address);
