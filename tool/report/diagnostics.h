/* What a reader of a capture should be told: what is missing from it, and why it is empty if it is. */
#pragma once

#include "tool/replay/names.h"

struct diagnostics {
    bool is_complete;
    GPtrArray *warnings; /* sentences: losses, reasons for an empty capture, and names that could not be had */
    GPtrArray *notes;    /* sentences that only explain */
    GPtrArray *muted;    /* the names of all the functions that were muted */
    bool lacks_calls;    /* that a filter or muting left out, which does the heap's figures no harm */
};

void diagnostics_init(struct diagnostics *diagnostics);
void diagnostics_clear(struct diagnostics *diagnostics);

/* Without a replay before it, only what the headers say is found. */
void diagnostics_gather(struct diagnostics *diagnostics, const struct capture *capture, bool was_replayed);
/* The same for each of some captures that have been replayed. */
void diagnostics_gather_all(struct diagnostics *diagnostics, const GPtrArray *captures);
/* Call once every name that will be shown has been asked for. */
void diagnostics_gather_names(struct diagnostics *diagnostics, const struct names *names);

void diagnostics_add_loss(struct diagnostics *diagnostics, const char *format, ...) G_GNUC_PRINTF(2, 3);
void diagnostics_add_warning(struct diagnostics *diagnostics, const char *format, ...) G_GNUC_PRINTF(2, 3);
void diagnostics_add_note(struct diagnostics *diagnostics, const char *format, ...) G_GNUC_PRINTF(2, 3);
