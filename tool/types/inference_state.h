/* What inference knows after some of a stack's frames. Equal states are shared, and each remembers where each next
 * frame leads. So a million stacks that are made of a few calls cost a look-up for each frame, and no more inference.
 */
#pragma once

#include "tool/types/inference.h"

struct inference {
    struct stack_evidence evidence;
    struct inferred_type inferred;
    struct type *type;       /* the DWARF type of `inferred`, or NULL */
    GPtrArray *sites;        /* the call sites that contributed to `evidence` */
    struct call_site *inner; /* of the last frame */
    bool is_bytes;           /* the result is a byte type, which a caller may still cast, as with a char * wrapper */
    bool needs_caller;       /* the result is final unless the caller's source calls another function */
    bool is_done;

    struct inferred_type result; /* cache for inference.c: `inferred` with its final name */

    /* Private. */
    struct transition {
        const struct program *program;
        uint64_t return_address;
        struct inference *next;
    } first[2];
    GHashTable *others; /* of further transitions, or NULL */
};

/* The state before any frame, for the stacks whose innermost frame is in `program`. That program owns the states, and
 * may discard them all in this call. */
struct inference *inference_start(struct program *program);

/* A copy that may be changed, and must then be passed to inference_add_next. */
struct inference *inference_copy(const struct inference *state);
/* Records that `frame` leads from `state` to `next`. Returns `next`, or frees it and returns an equal state. */
struct inference *inference_add_next(struct program *owner, struct inference *state, struct stack_frame frame,
                                     struct inference *next);

/* NULL if that is not known yet. */
struct inference *inference_next(const struct inference *state, struct stack_frame frame);
