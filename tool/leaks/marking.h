/* Follows the pointers from the roots of a process to its blocks. All memory of the copy that is in no block is a root.
 */
#pragma once

#include "tool/leaks/blocks.h"
#include "tool/leaks/process_copy.h"
#include "tool/leaks/steps.h"

struct marking {
    const struct process_copy *copy;
    GArray *modules; /* of struct loaded_module */
    struct step_tree tree;
    struct leak_scan *scan;
    bool is_exact; /* an unrecorded block that nothing reaches is then the allocator's, and not a lost one */
};

/* Gives each block of a sorted array its step, and adds the recorded ones to the scan. */
void marking_judge_heap(struct marking *marking, GArray *blocks);

/* Then does the same for the pools' blocks, which lie in the roots or in the blocks of `heap`. */
void marking_judge_pools(struct marking *marking, GArray *blocks, const GArray *heap);
