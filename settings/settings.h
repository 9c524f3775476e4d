/* The settings of a recording. The library and `run` read them with the same code, from the same variables.
 * They are declared in settings_table.py. settings_table.h is generated from it, and has their fields and a
 * NAME_VARIABLE macro for each. Any thread; no allocation. */
#pragma once

#include <limits.h>

#include "format/layout.h"
#include "os/error.h"
#include "settings/settings_table.h"

/* Not a setting: the first process passes the path of the capture directory to its children in this variable. */
#define CAPTURE_VARIABLE "SPALL_ALLOC_CAPTURE"
/* Set by `run`: a path that leads to the manifest even after the capture has been moved. */
#define MANIFEST_VARIABLE "SPALL_ALLOC_MANIFEST"

struct settings {
    SETTINGS_TABLE_FIELDS
    struct call_filter filter;
    char never_muted[PATTERNS_SIZE];
    char traced[PATTERNS_SIZE];
    char output[PATH_MAX]; /* the pattern, or empty for the default; must be the last field */
};

struct setting {
    const char *variable;
    bool (*set)(struct settings *settings, const char *text, struct error *error);
};

/* These two are generated. The table ends with a zeroed entry. The function fails only if a default is misspelled. */
extern const struct setting settings_table[];
bool settings_table_apply_defaults(struct settings *settings, struct error *error);

void settings_set_defaults(struct settings *settings);

/* Parses `value` into the setting of `variable`. An error calls the setting `shown_as`: its variable or its flag. */
bool settings_apply(struct settings *settings, const char *variable, const char *shown_as, const char *value,
                    struct error *error);

/* Sets the defaults, then applies each variable that is set and not blank. */
bool settings_from_environment(struct settings *settings, struct error *error);

/* The variable's value, or NULL if it is unset or blank, or if the program is setuid. */
const char *settings_variable(const char *name);
