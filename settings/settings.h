/* The settings of a recording. The library and `run` read them with the same code, from the same variables.
 * Any thread; no allocation. */
#pragma once

#include <limits.h>

#include "format/layout.h"
#include "os/error.h"

#define RATE_VARIABLE "SPALL_ALLOC_RATE"
#define OUTPUT_VARIABLE "SPALL_ALLOC_OUTPUT"
/* Not a setting: the first process hands its children the path of the capture in this. */
#define CAPTURE_VARIABLE "SPALL_ALLOC_CAPTURE"

#define DEFAULT_MAX_SPALL_SIZE (UINT64_C(256) << 20)

struct settings {
    struct rate rate;
    uint64_t max_size;
    uint64_t max_spall_size;
    uint64_t ring_size; /* or 0 */
    uint64_t seed;
    bool has_seed, has_max_size;
    bool starts_paused;
    bool reads_gauges;
    bool exports;
    bool follows_children;
    bool maps_buffers;
    bool uses_counter;
    struct call_filter filter;
    char output[PATH_MAX]; /* the pattern; empty for the default */
};

void settings_set_defaults(struct settings *settings);

/* Applies one value. The problem names `shown_as`, which is the variable or the flag that stood for it. */
bool settings_apply(struct settings *settings, const char *variable, const char *shown_as, const char *value,
                    struct error *error);

/* The defaults, changed by each variable that is set and not blank. */
bool settings_from_environment(struct settings *settings, struct error *error);

/* The variable's value, or NULL if it is unset or blank, or if the program is setuid. */
const char *settings_variable(const char *name);
