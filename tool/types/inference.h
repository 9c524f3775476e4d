/* Infers the type of the blocks that one stack allocates, from the binaries alone or with their sources.
 * For the command only. docs/types.md explains the rules. */
#pragma once

#include "tool/types/inferred_type.h"

struct stack_frame {
    struct program *program; /* NULL past the end of the stack, and where the binary cannot be had */
    uint64_t return_address;
    bool is_in_libc;
};

/* Frames are asked for only as they are needed, so the verdict holds for every stack that starts with those. */
struct stack_reader {
    struct stack_frame (*frame_at)(struct stack_reader *reader, unsigned depth);
};

enum { MAX_INFERENCE_DEPTH = 12 };

struct inferred_type infer_type(struct stack_reader *reader);
