/* What all the commands share: flag parsing, --help, and messages on standard error. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "tool/report/diagnostics.h"

enum { STATUS_DONE = 0, STATUS_CHECK_FAILED = 1, STATUS_BAD_INPUT = 2 };
/* The statuses of `run` when the program did not start. They are the same as env's. */
enum { STATUS_RUN_FAILED = 125, STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 };

struct invocation;

/* Returns the exit status. */
typedef int command_main(struct invocation *invocation);

/* Flags and commands are declared in command_table.py. A field that an entry lacks is NULL or 0. */
struct flag {
    const char *name;
    char letter;
    const char *value_name; /* NULL for a switch */
    const char *help;       /* NULL hides the flag */
    const char *default_value;
    const char *const *choices; /* ends with NULL */

    /* For a flag that overrides a setting: */
    const char *variable;
    const char *switch_value; /* the value that a switch gives the variable */
    bool is_list;             /* repeated values are joined with commas */
};

struct command {
    const char *name;
    const char *summary; /* NULL hides the command */
    const char *details; /* lines to print after the summary */
    const char *operands;
    const char *example;
    const struct flag *flags; /* ends with a zeroed entry */
    int usage_status;
    bool runs_program; /* the first operand and all that follows are another program's command line */
    command_main *run;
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

/* Ends with a zeroed entry. */
extern const struct command commands[];

command_main run_main, attach_main, info_main, report_main, calls_main, diff_main, check_main, export_main, view_main,
    ctl_main, plan_main, scan_main, select_main, symbolize_main;

/* Parses the flags and runs the command, or prints its help or a usage error. Returns the exit status. */
int cli_invoke(const struct command *command, int count, char **arguments);

/* The last value given to a flag, or NULL. */
const char *cli_flag(const struct invocation *invocation, const char *name);

/* Every value given to a flag, in order. Returns a new array. */
GPtrArray *cli_flag_values(const struct invocation *invocation, const char *name);

/* The table's entry for a flag, or NULL if the command has no such flag. */
const struct flag *cli_find_flag(const struct invocation *invocation, const char *name);

/* These parse a flag's value, or else its default. With neither, they leave `value` alone. If the value is bad, they
 * print an error and return false. flag_choice gives an index into the flag's choices. */
bool flag_choice(const struct invocation *invocation, const char *name, int *value);
bool flag_quantity(const struct invocation *invocation, const char *name,
                   bool (*parse)(const char *, uint64_t *, struct error *), uint64_t *value);

/* Prints one line on standard error, after "spall-alloc: ". */
void cli_say(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* Does the same, and returns the command's status for bad usage. */
int cli_fail(const struct invocation *invocation, const char *format, ...) G_GNUC_PRINTF(2, 3);

void cli_say_diagnostics(const struct diagnostics *diagnostics);

/* Opens a capture and adds the names saved in it to `names`. On failure, prints an error and returns NULL. */
struct capture *cli_open_capture(const char *path, struct names *names);
