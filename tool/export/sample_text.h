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

enum args_detail { WITH_STACK, WITH_SITE, WITH_FIGURES, ARGS_DETAILS };

/* "size=48; type=Node; weight=100; site=...; stack=...", with the stack limited as above. `lengths` receives the length
 * of the prefix for each level of detail. */
const char *sample_args(struct sample_texts *texts, const struct sample *sample, size_t wanted,
                        size_t lengths[ARGS_DETAILS]);
