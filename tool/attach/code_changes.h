/* Makes the changes to a process's code that its library has listed, while no thread is inside the changed bytes. */
#pragma once

#include "format/code_change.h"
#include "tool/attach/target.h"

/* Errors call the process "it". */
bool code_changes_apply(const struct target *target, const struct code_changes *changes, uint64_t deadline_ns,
                        struct error *error);
