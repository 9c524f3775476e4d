/* Looks up the unwind rule at an address. libunwind takes one step with symbolic register values, and the rule is read
 * from the result. It never sees the real stack and never calls the loader, which avoids its deadlocks and its
 * per-thread tables.
 * Any thread. Only rule_lookup_load allocates (through the loader); the rest is signal-safe. */
#pragma once

#include <stdbool.h>

#include "backtrace/modules.h"
#include "backtrace/rule.h"

/* Loads libunwind, once. Call it in a critical section, with no lock of ours held. */
bool rule_lookup_load(void);
/* False too in a child that was forked while another thread was inside libunwind. */
bool rule_lookup_is_usable(void);

/* RULE_NO_TABLES if libunwind is not usable. */
union rule rule_lookup(const struct module *module, uintptr_t address);

/* Where the function around `address` starts, going by the unwind tables, or 0. Takes no lock. */
uintptr_t rule_lookup_function_start(uintptr_t address);

/* For fork handlers. libunwind has its own locks, so other threads stay out of it during a fork. The first function
 * waits for any thread that is inside, and needs a critical section. */
void rule_lookup_before_fork(void);
void rule_lookup_after_fork(void);
