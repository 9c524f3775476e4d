#include "tool/report/leak_results.h"

#include "tool/capture/heirs.h"
#include "tool/report/sample_filter.h"

enum { MAX_CHAIN_LENGTH = 16 << 10 };

struct process_results {
    uint64_t scan_ns;       /* UINT64_MAX if it has no result */
    struct pair_map chains; /* by the block's key */
    GArray *links;
};

struct leak_results {
    struct process_results *processes;
    guint count;
    const struct holder_chain *unscanned; /* NULL unless holders are wanted */
};

/* Interned, since a profile outlives the captures that were added to it. */
static const struct holder_chain *chain_new(enum block_state state, const char *holder, const char *text,
                                            uint64_t scan_ns)
{
    static struct pair_map known[BLOCK_STATES];
    struct holder_chain *chain = pair_map_get(&known[state], (uintptr_t)intern(text), scan_ns);
    if (!chain) {
        chain = g_memdup2(&(struct holder_chain){state, intern(holder), intern(text), scan_ns}, sizeof *chain);
        pair_map_put(&known[state], (uintptr_t)chain->text, scan_ns, chain);
    }
    return chain;
}

static const struct holder_chain **make_chains(const struct leak_scan *scan, uint64_t scan_ns, bool has_holders)
{
    const struct holder_chain **chains = g_new0(const struct holder_chain *, scan->steps->len);
    for (guint i = 0; i < scan->steps->len; i++) {
        const struct scan_step *step = &g_array_index(scan->steps, struct scan_step, i);
        const struct holder_chain *parent = chains[step->parent];
        if (step->state == STATE_REACHABLE && !has_holders)
            continue;
        g_autofree char *text =
            parent ? g_strdup_printf("%.*s -> %s", MAX_CHAIN_LENGTH, parent->text, step->name) : g_strdup(step->name);
        chains[i] = chain_new(step->state, parent ? parent->holder : step->name, text, scan_ns);
    }
    return chains;
}

static bool load(struct process_results *results, const struct process *process, bool has_holders)
{
    struct leak_scan *scan = leaks_file_read(process);
    bool is_valid = scan && !scan->failure;
    results->scan_ns = is_valid ? capture_time(process->capture, scan->time_ns) : UINT64_MAX;
    if (is_valid) {
        g_autofree const struct holder_chain **chains = make_chains(scan, results->scan_ns, has_holders);
        EACH_ELEMENT (const struct scanned_block, block, scan->blocks)
            if (chains[block->step])
                pair_map_put(&results->chains, block->key, 0, (void *)chains[block->step]);
        results->links = g_array_ref(scan->links);
    }
    leak_scan_free(scan);
    return is_valid;
}

/* The results of the last heir that has any. */
static struct process_results *results_for(const struct leak_results *results, const struct sample *sample)
{
    struct process_results *found = &results->processes[sample->holder->index];
    for (const struct process *heir = sample->holder; (heir = heirs_find(heir, sample->time_ns, UINT64_MAX));)
        if (results->processes[heir->index].scan_ns != UINT64_MAX)
            found = &results->processes[heir->index];
    return found;
}

static uint64_t key_of(const struct sample *sample)
{
    return scanned_block_key(sample->address, sample_kind(sample) == MEMORY_POOL);
}

const struct holder_chain *leak_results_find(const struct leak_results *results, const struct sample *sample)
{
    const struct process_results *process = results ? results_for(results, sample) : NULL;
    if (!process || sample->time_ns > process->scan_ns)
        return NULL;
    const struct holder_chain *chain =
        sample_kind(sample) == MEMORY_MAPPING ? NULL : pair_map_get(&process->chains, key_of(sample), 0);
    return chain ? chain : results->unscanned;
}

struct ignoring {
    struct leak_results *results;
    struct stack_filter *filter;
    struct pair_map ignored; /* by process and key */
};

static void note_candidate(void *context, struct sample *sample)
{
    struct ignoring *ignoring = context;
    if (chain_is_lost(leak_results_find(ignoring->results, sample)))
        sample->user = (void *)(uintptr_t)key_of(sample);
}

static void note_if_ignored(void *context, struct sample *sample, uint64_t time_ns)
{
    (void)time_ns;
    struct ignoring *ignoring = context;
    if (!sample->user || !stack_filter_match(ignoring->filter, sample->stack)->rule)
        return;
    /* The block may have passed to an heir that was never scanned. */
    const struct process *holder = sample->holder;
    while (ignoring->results->processes[holder->index].scan_ns == UINT64_MAX && holder->ancestry.parent)
        holder = holder->ancestry.parent;
    pair_map_put(&ignoring->ignored, holder->index, (uintptr_t)sample->user, ignoring);
}

/* The links from one block are next to each other. */
static void keep_what_ignored_blocks_hold(struct process_results *process, guint index, const struct pair_map *ignored)
{
    const struct holder_chain *held =
        chain_new(STATE_REACHABLE, "(ignored blocks)", "(ignored blocks)", process->scan_ns);
    struct pair_map first_links = {0};
    g_autoptr(GArray) queue = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    EACH_ELEMENT (struct lost_link, link, process->links) {
        if (pair_map_get(&first_links, link->from, 0))
            continue;
        pair_map_put(&first_links, link->from, 0, link);
        if (pair_map_get(ignored, index, link->from))
            g_array_append_val(queue, link->from);
    }
    for (guint i = 0; i < queue->len; i++) {
        uint64_t key = g_array_index(queue, uint64_t, i);
        const struct lost_link *end = &g_array_index(process->links, struct lost_link, process->links->len);
        for (const struct lost_link *link = pair_map_get(&first_links, key, 0); link && link < end && link->from == key;
             link++)
            if (!pair_map_get(ignored, index, link->to) &&
                pair_map_put(&process->chains, link->to, 0, (void *)held) != held)
                g_array_append_val(queue, link->to);
    }
    pair_map_clear(&first_links, NULL);
}

static void apply_ignoring(struct leak_results *results, struct capture *capture, struct names *names,
                           const struct query *query)
{
    struct ignoring ignoring = {results, stack_filter_new(query), {0}};
    replay(capture, names,
           &(struct visitor){&ignoring, .allocate = note_candidate, .survive = note_if_ignored, .ignores_types = true});
    for (guint i = 0; i < results->count; i++)
        if (results->processes[i].links)
            keep_what_ignored_blocks_hold(&results->processes[i], i, &ignoring.ignored);
    stack_filter_free(ignoring.filter);
    pair_map_clear(&ignoring.ignored, NULL);
}

struct leak_results *leak_results_new(struct capture *capture, struct names *names, const struct query *query,
                                      bool has_holders)
{
    struct leak_results *results = g_new(struct leak_results, 1);
    *results = (struct leak_results){
        g_new0(struct process_results, capture->processes->len), capture->processes->len,
        has_holders ? chain_new(STATE_REACHABLE, "(not scanned)", "(not scanned)", UINT64_MAX) : NULL};
    bool has_any = false, has_links = false;
    EACH_POINTER (struct process, process, capture->processes) {
        struct process_results *own = &results->processes[process->index];
        has_any |= load(own, process, has_holders);
        has_links |= own->links && own->links->len > 0;
    }
    if (!has_any)
        g_clear_pointer(&results, leak_results_free);
    else if (has_links && query_ignores_stacks(query))
        apply_ignoring(results, capture, names, query);
    return results;
}

void leak_results_free(struct leak_results *results)
{
    if (!results)
        return;
    for (guint i = 0; i < results->count; i++) {
        pair_map_clear(&results->processes[i].chains, NULL);
        g_clear_pointer(&results->processes[i].links, g_array_unref);
    }
    g_free(results->processes);
    g_free(results);
}

static bool has_lost_blocks(const struct leak_scan *scan)
{
    EACH_ELEMENT (const struct scanned_block, block, scan->blocks)
        if (g_array_index(scan->steps, struct scan_step, block->step).state != STATE_REACHABLE)
            return true;
    return false;
}

void scan_overview_add(struct scan_overview *overview, const struct capture *capture)
{
    EACH_POINTER (struct process, process, capture->processes) {
        struct leak_scan *scan = leaks_file_read(process);
        if (scan && !scan->failure) {
            overview->scanned++;
            overview->with_losses += has_lost_blocks(scan);
            overview->is_lower_bound |= scan->is_lower_bound;
            overview->is_of_running |= !scan->is_at_exit;
            overview->last_ns = MAX(overview->last_ns, capture_time(capture, scan->time_ns));
            overview->longest_pause_ns = MAX(overview->longest_pause_ns, scan->pause_ns);
            overview->scanned_bytes += scan->scanned_bytes;
        } else if (scan ||
                   (process->threads->len > 0 && process->ending != ENDING_EXEC && !process->ancestry.leaves_at_once)) {
            overview->unscanned++;
            if (!overview->example || (scan && !overview->failure)) {
                overview->example = process;
                overview->failure = scan ? scan->failure : NULL;
            }
        }
        leak_scan_free(scan);
    }
}
