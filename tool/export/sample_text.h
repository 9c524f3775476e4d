/* How a sample is described on a timeline. The texts last until the next call with the same `texts`. */
#pragma once

#include "tool/replay/replay.h"

struct sample_texts *sample_texts_new(void);
void sample_texts_free(struct sample_texts *texts);

/* "alloc TYPE", or "alloc in FUNCTION". */
struct text sample_name(struct sample_texts *texts, const struct sample *sample);
/* "FUNCTION (FILE:LINE)". */
struct text sample_site(struct sample_texts *texts, const struct sample *sample);
/* Function names, innermost first. It stops adding names once it is longer than `wanted` bytes. */
struct text sample_stack(struct sample_texts *texts, const struct sample *sample, size_t wanted);

/* "size=48; type=Node; weight=100; site=...; stack=...", with the stack limited as above. */
struct text sample_args(struct sample_texts *texts, const struct sample *sample, double weight, size_t wanted);

/* As in 1.23457e+100. */
enum { MAX_WEIGHT_LENGTH = 12 };

struct sample_lengths {
    uint32_t name, args_without_weight, weight;
};

/* The lengths of the name and the args, without making them. One that is over 255 may be understated, but not below
 * that. */
struct sample_lengths sample_lengths(struct sample_texts *texts, const struct sample *sample);
