/* What a reader of a capture should be told: what is missing from it, and why it is empty if it is. */
#pragma once

#include "tool/replay/names.h"

struct findings {
    bool is_complete;
    GPtrArray *warnings; /* sentences: losses, reasons for an empty capture, and names that could not be had */
    GPtrArray *notes;    /* sentences that only explain */
    GPtrArray *muted;    /* the names of all the functions that were muted */
    bool lacks_calls;    /* that a filter or muting left out, which does the heap's figures no harm */
};

void findings_init(struct findings *findings);
void findings_clear(struct findings *findings);

/* Without a replay before it, only what the headers say is found. */
void findings_gather(struct findings *findings, const struct capture *capture, bool was_replayed);
/* The same for each of some captures that have been replayed. */
void findings_gather_all(struct findings *findings, const GPtrArray *captures);
/* Call once every name that will be shown has been asked for. */
void findings_gather_names(struct findings *findings, const struct names *names);

void findings_add_loss(struct findings *findings, const char *format, ...) G_GNUC_PRINTF(2, 3);
void findings_add_warning(struct findings *findings, const char *format, ...) G_GNUC_PRINTF(2, 3);
void findings_add_note(struct findings *findings, const char *format, ...) G_GNUC_PRINTF(2, 3);
