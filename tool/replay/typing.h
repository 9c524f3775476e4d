/* Gives an untagged heap sample the type that its stack and size prove. */
#pragma once

#include "tool/replay/replay.h"

#define TAG_EVIDENCE "tagged by the program"

/* Sets `type` and `evidence`, or leaves them NULL. */
void typing_infer(struct names *names, struct sample *sample);

/* What the samples of one call site share, if this one's type was inferred; otherwise NULL. */
static inline const struct stack_type *typing_origin(const struct sample *sample)
{
    const struct stack_type *origin = sample->evidence && sample->stack ? sample->stack->type : NULL;
    return origin && origin->evidence == sample->evidence ? origin : NULL;
}

/* The sample's type, but Node[] for Node[12] where the code does not fix the length. A table by type that uses this
 * has a bounded number of rows. */
static inline const char *typing_family(const struct sample *sample)
{
    const struct stack_type *origin = typing_origin(sample);
    return origin ? origin->family : sample->type;
}

/* `pattern` is as for pattern_matches. Node also matches Node[12] and Node[], and Node[] matches any length. */
bool typing_matches(const char *pattern, const char *type);
