/* Gives each untagged heap sample the type that is inferred from its stack, if its size fits that type. */
#pragma once

#include "tool/replay/replay.h"

#define TAG_EVIDENCE "tagged by the program"

/* Sets the sample's `type` and `evidence`, or leaves them NULL if the type is unknown. */
void typing_infer(struct names *names, struct sample *sample);

/* The inference result that the sample's type came from. NULL if the type is a tag or unknown. */
static inline const struct stack_type *typing_origin(const struct sample *sample)
{
    const struct stack_type *origin = sample->evidence && sample->stack ? sample->stack->type : NULL;
    return origin && origin->evidence == sample->evidence ? origin : NULL;
}

/* The sample's type, with Node[] in place of Node[12] unless the length is a constant in the code. Grouping by this
 * name keeps the number of rows bounded. */
static inline const char *typing_family(const struct sample *sample)
{
    const struct stack_type *origin = typing_origin(sample);
    return origin ? origin->family : sample->type;
}

/* `pattern` is as for pattern_matches. Node also matches Node[12] and Node[], and Node[] matches any length. */
bool typing_matches(const char *pattern, const char *type);
