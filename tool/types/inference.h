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

/* An unoptimised Rust program has over a dozen frames between a String and malloc. */
enum { MAX_INFERENCE_DEPTH = 20 };

/* The call in the frame at `depth`, or NULL. */
static inline struct call_site *stack_site_at(struct stack_reader *reader, unsigned depth)
{
    struct stack_frame frame = reader->frame_at(reader, depth);
    return frame.program ? call_site_at(frame.program, frame.return_address - 1) : NULL;
}

struct inferred_type infer_type(struct stack_reader *reader);
