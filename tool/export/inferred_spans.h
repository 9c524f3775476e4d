/* Infers spans for a thread that was not instrumented: one for each frame that consecutive samples share, from the
 * first of those samples to the last. A span breaks at a long gap between samples, unless its function is called only
 * once, and goes on through a backtrace that was cut short. Each sample waits until the next whole one is known. */
#pragma once

#include "tool/export/timeline.h"

struct inference *inference_new(const struct capture *capture, struct names *names,
                                const struct timeline_visitor *next);
void inference_free(struct inference *inference);

void inference_add_sample(struct inference *inference, const struct sample *sample);
/* Passes a stall on, after any sample that is waiting. */
void inference_add_stall(struct inference *inference, const struct recorded_thread *thread, const struct span *stall,
                         uint64_t end_ns);
void inference_finish_thread(struct inference *inference, const struct recorded_thread *thread);
