/* Writes Chrome's trace event JSON as a stream, since a trace is too large to build as a json-c tree. Texts are valid
 * UTF-8. Times are nanoseconds. */
#pragma once

#include <stdbool.h>

#include "format/record.h"
#include "tool/export/output.h"

struct chrome_writer {
    struct output *output;
    bool has_events, has_args;
};

void chrome_start(struct chrome_writer *writer, struct output *output);
void chrome_finish(struct chrome_writer *writer, bool is_complete, const char *const *warnings, size_t warning_count);

/* Write an event with chrome_event, any number of args, and chrome_event_end. `phase` is B, E, i, C or M. */
void chrome_event(struct chrome_writer *writer, char phase, uint32_t pid, uint32_t tid, uint64_t time, struct text name,
                  const char *category);
void chrome_text_arg(struct chrome_writer *writer, const char *key, struct text value);
void chrome_number_arg(struct chrome_writer *writer, const char *key, double value);
void chrome_event_end(struct chrome_writer *writer);
