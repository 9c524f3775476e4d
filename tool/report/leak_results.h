/* What a capture's leak scans say about its samples. */
#pragma once

#include "tool/capture/leaks_file.h"
#include "tool/replay/query.h"
#include "tool/replay/replay.h"

/* How some blocks are reached. Its strings are interned, and it lives as long as the program. */
struct holder_chain {
    enum block_state state;
    const char *holder; /* a variable, "stack of THREAD", or a description in parentheses */
    const char *text;   /* such as "cache -> Entry -> char[]" */
    uint64_t scan_ns;   /* UINT64_MAX if no scan has judged them */
};

/* NULL if no process has a result. Blocks that are lost only through one that the query ignores count as reachable;
 * finding those takes a replay. Unless `has_holders` is set, only lost blocks have chains. */
struct leak_results *leak_results_new(struct capture *capture, struct names *names, const struct query *query,
                                      bool has_holders);
void leak_results_free(struct leak_results *results);

/* Call it in a visitor's `allocate`. A scan knows blocks by address, so the chain is this sample's only if it is still
 * live at `scan_ns`. NULL if `results` is, or if the sample is newer than its process's scan. */
const struct holder_chain *leak_results_find(const struct leak_results *results, const struct sample *sample);

/* For a visitor's `survive`. A block that the program did free in the end was not lost, whatever the scan said. */
static inline bool chain_is_lost(const struct holder_chain *chain)
{
    return chain && chain->state != STATE_REACHABLE;
}

/* The scans of some captures, taken together. Zero is empty. */
struct scan_overview {
    unsigned scanned, with_losses;
    bool is_lower_bound;
    bool is_of_running; /* some scan was not at exit */
    uint64_t last_ns, longest_pause_ns, scanned_bytes;

    /* Those that allocated and have no result, other than images that an exec replaced. */
    unsigned unscanned;
    const struct process *example; /* one whose scan failed, if any did; valid while its capture is open */
    const char *failure;
};

void scan_overview_add(struct scan_overview *overview, const struct capture *capture);
