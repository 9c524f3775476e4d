/* The settings of a recording. The library and `run` read them with the same code, from the same variables.
 * They are declared in settings_table.py. settings_table.h is generated from it, and has their fields and a
 * NAME_VARIABLE macro for each. Any thread; no allocation. */
#pragma once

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
    char output[OS_PATH_SIZE]; /* the pattern, or empty for the default; must be the last field */
};

/* Without the command a function's name is not known, so only spans can be matched. */
enum setting_need { NEEDS_NOTHING, NEEDS_LINUX, NEEDS_FUNCTION_NAMES };

struct setting {
    const char *variable;
    bool (*set)(struct settings *settings, const char *text, struct error *error);
    enum setting_need need;
};

/* These two are generated. The table ends with a zeroed entry. The function fails only if a default is misspelled. */
extern const struct setting settings_table[];
bool settings_table_apply_defaults(struct settings *settings, struct error *error);

void settings_set_defaults(struct settings *settings);

/* Parses `value` into the setting of `variable`. An error calls the setting `shown_as`: its variable or its flag. */
bool settings_apply(struct settings *settings, const char *variable, const char *shown_as, const char *value,
                    struct error *error);

/* Sets the defaults, then applies each variable that is set and not blank, if this system has the setting. */
bool settings_from_environment(struct settings *settings, struct error *error);

/* Says a line for each variable that asks for more than this system can do. */
void settings_explain_limits(void (*say)(const char *format, ...));

/* The variable's value, or NULL if it is unset or blank, or if the program is setuid. */
const char *settings_variable(const char *name);
