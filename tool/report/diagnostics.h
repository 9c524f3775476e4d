/* The warnings and notes about a capture: what is missing from it, and why it is empty if it is.
 * diagnostics/checks.h says how to add one. */
#pragma once

#include "tool/replay/query.h"

/* The kinds of figure that a loss can make wrong. */
enum figure {
    FIGURE_ALLOCATED = 1,
    FIGURE_LIVE = 2,
    FIGURE_PEAK = 4,
    FIGURE_NAMES = 8, /* which functions and types the blocks belong to */
    FIGURE_CALLS = 16,
    HEAP_FIGURES = FIGURE_ALLOCATED | FIGURE_LIVE | FIGURE_PEAK | FIGURE_NAMES,
    ALL_FIGURES = HEAP_FIGURES | FIGURE_CALLS,
};

struct diagnostics {
    bool is_complete;      /* false once a loss has been added */
    GPtrArray *warnings;   /* messages about lost or omitted events, an empty capture, and unreadable binaries */
    GPtrArray *notes;      /* messages that only inform */
    GPtrArray *muted;      /* the names of all the functions that were muted */
    bool omits_calls;      /* a filter or muting left calls out; the heap's figures are not affected */
    bool has_samples;      /* some capture that was replayed has any */
    GPtrArray *heap_notes; /* those of the notes that bear on the heap's figures */
    struct window window;  /* what the command asks about; the whole recording unless it sets this */
    unsigned affected;     /* enum figure: those that the losses can make wrong within the window */
};

void diagnostics_init(struct diagnostics *diagnostics);
void diagnostics_clear(struct diagnostics *diagnostics);

/* Runs the checks. If the capture has not been replayed, runs only those that read its headers. */
void diagnostics_gather(struct diagnostics *diagnostics, const struct capture *capture, bool was_replayed);
/* The same for several replayed captures. With more than one, each warning starts with its capture's path. */
void diagnostics_gather_all(struct diagnostics *diagnostics, const GPtrArray *captures);
/* Whether the checks need a replay that has followed the frees. */
bool diagnostics_need_frees(const struct capture *capture);
/* Warns of binaries that could not be read. Call it after looking up every name that will be shown. */
void diagnostics_gather_names(struct diagnostics *diagnostics, const struct names *names);

/* The sentence that introduces heap figures which were not sampled. */
const char *diagnostics_describe_exactness(const struct diagnostics *diagnostics);

/* A loss is a warning that also marks the capture as incomplete. */
void diagnostics_add_loss(struct diagnostics *diagnostics, const char *format, ...) G_GNUC_PRINTF(2, 3);
void diagnostics_add_warning(struct diagnostics *diagnostics, const char *format, ...) G_GNUC_PRINTF(2, 3);
void diagnostics_add_note(struct diagnostics *diagnostics, const char *format, ...) G_GNUC_PRINTF(2, 3);
void diagnostics_add_heap_note(struct diagnostics *diagnostics, const char *format, ...) G_GNUC_PRINTF(2, 3);
