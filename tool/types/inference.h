/* Infers the type of the blocks that one call stack allocates, from the binaries and, if available, their sources.
 * This is the entry point of the folder. docs/types.md explains the rules. */
#pragma once

#include "tool/types/inferred_type.h"

struct stack_frame {
    struct program *program; /* NULL past the end of the stack, or if the binary is unavailable */
    uint64_t return_address;
    bool is_in_libc;
};

/* Frames are read on demand, innermost first. The result holds for every stack that starts with the frames read. */
struct stack_reader {
    struct stack_frame (*frame_at)(struct stack_reader *reader, unsigned depth);
};

enum { MAX_INFERENCE_DEPTH = 12 };

struct inferred_type infer_type(struct stack_reader *reader);
