/* Reads rates, sizes and switches as people type them, whatever the locale. Any thread; no allocation.
 * On failure the problem says what is wrong with the value; the caller adds whose value it was. */
#pragma once

#include "format/record.h"
#include "os/error.h"

/* What `auto` samples at, and the coarsest that it may ever be. */
#define AUTO_RATE_BYTES (512.0 * 1024)

bool parse_rate(const char *text, struct rate *rate, struct error *error);
/* A bare number is bytes. */
bool parse_size(const char *text, uint64_t *bytes, struct error *error);
/* A bare number is seconds. */
bool parse_duration(const char *text, uint64_t *nanoseconds, struct error *error);
/* Here k, M and G are powers of 1000. */
bool parse_count(const char *text, uint64_t *count, struct error *error);
/* 5% or 0.05. */
bool parse_share(const char *text, double *share, struct error *error);
bool parse_whole_number(const char *text, uint64_t *number, struct error *error);
bool parse_switch(const char *text, bool *is_on, struct error *error);

/* Without the spaces and line ends around it. */
struct text trim(const char *text);
