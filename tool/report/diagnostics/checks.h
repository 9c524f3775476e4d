/* Private to the diagnostics module. To add a diagnostic, write a check in the *_checks.c file of its subject, and
 * add a row to the table at the end of that file. A check returns a newly allocated message, or NULL if it has
 * nothing to report. */
#pragma once

#include "tool/report/diagnostics.h"

/* The most processes or programs that one check names. */
enum { DIAGNOSTICS_MAX_LISTED = 8 };

enum diagnostics_level {
    DIAGNOSTICS_LOSS,          /* a warning that marks the capture as incomplete */
    DIAGNOSTICS_OMITTED_CALLS, /* a warning that sets `omits_calls` */
    DIAGNOSTICS_WARNING,
    DIAGNOSTICS_NOTE,
    DIAGNOSTICS_HEAP_NOTE, /* a note that bears on the heap's figures, so it is printed with them */
};

enum diagnostics_needs {
    DIAGNOSTICS_NEEDS_HEADERS, /* always runs */
    DIAGNOSTICS_NEEDS_TOTALS,  /* runs after a replay, or if the capture has no thread to replay */
    DIAGNOSTICS_NEEDS_REPLAY,
};

struct diagnostics_input {
    const struct capture *capture;
    const struct diagnostics *so_far; /* the results of the earlier checks */
};

/* Exactly one of the two functions is set. A row with neither ends a table. */
struct diagnostics_check {
    enum diagnostics_level level;
    enum diagnostics_needs needs;
    char *(*for_capture)(const struct diagnostics_input *input);
    char *(*for_process)(const struct process *process); /* its message is printed after the process's name and pid */

    /* For a loss, the figures (enum figure) that it cannot make wrong. By default there are none. */
    unsigned spares;
    unsigned (*also_spares)(const struct process *process, struct window window); /* must hold for each process */
};

/* The tables run in this order, each from top to bottom, and the messages keep that order. */
extern const struct diagnostics_check diagnostics_capture_checks[];
extern const struct diagnostics_check diagnostics_process_checks[];
extern const struct diagnostics_check diagnostics_heap_checks[];
extern const struct diagnostics_check diagnostics_launch_checks[];
extern const struct diagnostics_check diagnostics_option_checks[];
extern const struct diagnostics_check diagnostics_patch_checks[];
extern const struct diagnostics_check diagnostics_event_checks[];
