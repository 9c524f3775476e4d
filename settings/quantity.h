/* Parses rates, sizes, times and switches, independently of the locale. Any thread; no allocation.
 * On failure the error says what is wrong with the value; the caller adds the name of the flag or variable. */
#pragma once

#include "format/record.h"
#include "os/error.h"

/* The coarsest rate that `auto` uses, in mean bytes between samples. */
#define AUTO_RATE_BYTES (512.0 * 1024)

bool parse_rate(const char *text, struct rate *rate, struct error *error);
/* A bare number is bytes. */
bool parse_size(const char *text, uint64_t *bytes, struct error *error);
/* A bare number is seconds. */
bool parse_duration(const char *text, uint64_t *nanoseconds, struct error *error);
/* Here k, M and G are powers of 1000. */
bool parse_count(const char *text, uint64_t *count, struct error *error);
/* A fraction, written as 5% or 0.05. */
bool parse_share(const char *text, double *share, struct error *error);
bool parse_whole_number(const char *text, uint64_t *number, struct error *error);
bool parse_switch(const char *text, bool *is_on, struct error *error);

/* The text without leading and trailing spaces and line ends. */
struct text trim(const char *text);
