/* What the commands share: their table, their flags, and how they speak. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "tool/report/diagnostics.h"

enum { STATUS_DONE = 0, STATUS_CHECK_FAILED = 1, STATUS_BAD_INPUT = 2 };

struct invocation;

struct flag {
    const char *name;
    char letter;            /* or 0 */
    const char *value_name; /* NULL for a switch */
    const char *help;
};

struct command {
    const char *name;
    const char *summary; /* NULL hides it */
    const char *details; /* lines for after the summary, or NULL */
    const char *operands;
    const char *example;
    const struct flag *flags; /* ends with a zero one */
    int usage_status;
    bool stops_at_operand; /* the rest of the line is another program's */
    int (*run)(struct invocation *invocation);
};

struct given_flag {
    const struct flag *flag;
    const char *value; /* "" for a switch */
};

struct invocation {
    const struct command *command;
    GArray *flags; /* of struct given_flag, in order */
    char **operands;
    int operand_count;
};

extern const struct command run_command, info_command, report_command, calls_command, diff_command, check_command,
    export_command, view_command, ctl_command, select_command, symbolize_command;

/* Reads the flags and runs the command, or prints its help or what is wrong. */
int cli_invoke(const struct command *command, int count, char **arguments);

/* The last value given to a flag, or NULL. */
const char *cli_flag(const struct invocation *invocation, const char *name);

/* One line on standard error. */
void cli_say(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* The same, and returns the command's status for bad usage. */
int cli_refuse(const struct invocation *invocation, const char *format, ...) G_GNUC_PRINTF(2, 3);

void cli_say_diagnostics(const struct diagnostics *diagnostics);

/* Opens a capture and makes its saved names known, or says why not. */
struct capture *cli_open_capture(const char *path, struct names *names);
