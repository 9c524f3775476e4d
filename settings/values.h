/* Parsers for the values that are particular to one setting. settings_table.py says which setting uses which.
 * Any thread; no allocation. As in quantity.h, the error describes the value, and the caller names the setting. */
#pragma once

#include "format/layout.h"
#include "os/error.h"

/* Whether it is one of the words that turn a switch off. */
bool value_is_off(const char *text);

bool parse_output_pattern(const char *text, char (*pattern)[OS_PATH_SIZE], struct error *error);
bool parse_capture_size(const char *text, uint64_t *bytes, struct error *error);
bool parse_spall_size(const char *text, uint64_t *bytes, struct error *error);
/* "off" gives 0. */
bool parse_ring_size(const char *text, uint64_t *bytes, struct error *error);
/* A depth beyond what the library can record gives 0, which means no limit. */
bool parse_max_depth(const char *text, uint32_t *max_depth, struct error *error);

/* Each of these sets only its own part of the filter. */
bool parse_mute(const char *text, struct call_filter *filter, struct error *error);
bool parse_pattern_list(const char *text, char (*list)[PATTERNS_SIZE], struct error *error);
bool parse_skip(const char *text, struct call_filter *filter, struct error *error);
bool parse_only(const char *text, struct call_filter *filter, struct error *error);
bool parse_keep_slow(const char *text, struct call_filter *filter, struct error *error);
