#include "tool/cli/leak_figures.h"

#include <stdio.h>

#include "tool/capture/process.h"
#include "tool/cli/cli.h"
#include "tool/symbols/short_names.h"

enum { MAX_SHOWN_CHAINS = 3, MAX_SHOWN_TYPE = 60 };

static const char *const state_keys[] = {[STATE_LOST_DIRECTLY] = "directly", [STATE_LOST_INDIRECTLY] = "indirectly"};

char *describe_unscanned(const struct scan_overview *overview)
{
    const struct process *process = overview->example;
    g_autofree char *ending = process_describe_ending(process);
    g_autofree char *others =
        overview->unscanned > 1 ? g_strdup_printf("; nor were %u other processes", overview->unscanned - 1) : NULL;
    bool was_due = process->ending == ENDING_EXIT && (process->file.header.flags & IMAGE_SCANS_AT_EXIT);
    g_autofree char *cause = g_strconcat(
        "it ", ending, was_due ? ", but by a direct system call, or with limits that kept the scan from running" : "",
        NULL);
    return g_strdup_printf("%s (pid %u) was not scanned for leaks: %s%s", process->name, process->pid,
                           overview->failure ? overview->failure : cause,
                           overview->unscanned == 2 ? "; nor was one other process"
                           : others                 ? others
                                                    : "");
}

bool require_leak_scan(const struct capture *capture, struct diagnostics *diagnostics)
{
    struct scan_overview overview = {0};
    scan_overview_add(&overview, capture);
    g_autofree char *unscanned = overview.unscanned ? describe_unscanned(&overview) : NULL;
    if (capture_is_from_windows(capture))
        cli_say("%s has no leak scan: it was recorded on Windows, which has none. `--metric live` shows the blocks "
                "that were never freed",
                capture->path);
    else if (!overview.scanned &&
             (overview.failure || (unscanned && (overview.example->file.header.flags & IMAGE_SCANS_AT_EXIT))))
        cli_say("%s has no leak scan; %s. While a program runs, use: spall-alloc ctl CAPTURE leaks", capture->path,
                unscanned);
    else if (!overview.scanned)
        cli_say(
            "%s has no leak scan: record with --leaks, or while the program runs, use: spall-alloc ctl CAPTURE leaks",
            capture->path);
    else if (unscanned)
        diagnostics_add_loss(diagnostics, "%s", unscanned);
    if (overview.is_of_running)
        diagnostics_add_heap_note(diagnostics, "the last leak scan was at %s, and paused the program for %s",
                                  format_duration((double)overview.last_ns).text,
                                  format_duration((double)overview.longest_pause_ns).text);
    if (overview.is_lower_bound)
        diagnostics_add_heap_note(diagnostics,
                                  "what is lost is a lower bound, and holders may be unknown: the scan could not tell "
                                  "free memory from blocks, so stale pointers may hide more");
    return overview.scanned > 0;
}

static void add_by_state(struct tally tallies[BLOCK_STATES], const struct cell *cell)
{
    if (cell->chain)
        tally_merge(&tallies[cell->chain->state], &cell->metrics[METRIC_LOST]);
}

static void sum_by_state(const struct heap_profile *profile, struct estimate estimates[BLOCK_STATES],
                         struct tally tallies[BLOCK_STATES])
{
    PAIR_MAP_EACH (entry, &profile->heaps[MEMORY_HEAP].cells)
        add_by_state(tallies, entry->value);
    for (int state = 0; state < BLOCK_STATES; state++)
        estimates[state] = heap_profile_estimate(profile, &tallies[state], METRIC_LOST, false, Z_95);
}

void print_kinds_of_loss(const struct heap_profile *profile)
{
    struct estimate parts[BLOCK_STATES];
    struct tally tallies[BLOCK_STATES] = {0};
    sum_by_state(profile, parts, tallies);
    for (int state = STATE_LOST_DIRECTLY; state < BLOCK_STATES && tallies[STATE_LOST_INDIRECTLY].samples; state++)
        printf("  %-19s%11s in %11s block%s\n", state_keys[state],
               format_estimate(parts[state].bytes, format_bytes).text,
               format_estimate(parts[state].count, format_count).text, plural(parts[state].count.value));
}

void json_set_leak_scan(json_object *object, const struct heap_profile *profile)
{
    struct estimate parts[BLOCK_STATES];
    struct tally tallies[BLOCK_STATES] = {0};
    sum_by_state(profile, parts, tallies);
    json_object *scan = json_set_object(object, "leak_scan");
    for (int state = STATE_LOST_DIRECTLY; state < BLOCK_STATES; state++)
        json_set_figures(json_set_object(scan, state_keys[state]), parts[state], tallies[state].samples);
    json_set_bool(scan, "lower_bound", profile->scans.is_lower_bound);
    json_set_count(scan, "processes", profile->scans.scanned);
    json_set_count(scan, "time_ns", profile->scans.last_ns);
    json_set_count(scan, "pause_ns", profile->scans.longest_pause_ns);
    json_set_count(scan, "scanned_bytes", profile->scans.scanned_bytes);
}

struct chain_share {
    const char *text;
    struct tally tally;
};

static int compare_shares(const void *first, const void *second)
{
    const struct chain_share *a = first, *b = second;
    if (a->tally.bytes.estimate != b->tally.bytes.estimate)
        return a->tally.bytes.estimate > b->tally.bytes.estimate ? -1 : 1;
    return strcmp(a->text, b->text);
}

static GArray *chain_shares(const struct row *row)
{
    GArray *shares = g_array_new(FALSE, FALSE, sizeof(struct chain_share));
    g_autoptr(GHashTable) positions = g_hash_table_new(NULL, NULL);
    EACH_POINTER (const struct cell, cell, row->cells) {
        struct chain_share share = {cell->chain->text, {0}};
        if (!g_hash_table_contains(positions, share.text)) {
            g_hash_table_insert(positions, (void *)share.text, GUINT_TO_POINTER(shares->len));
            g_array_append_val(shares, share);
        }
        guint position = GPOINTER_TO_UINT(g_hash_table_lookup(positions, share.text));
        tally_merge(&g_array_index(shares, struct chain_share, position).tally, &cell->metrics[row->metric]);
    }
    g_array_sort(shares, compare_shares);
    return shares;
}

static void print_chain(const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, " -> ", -1);
    for (char **part = parts; *part; part++) {
        g_autofree char *shown = name_shorten(*part, MAX_SHOWN_TYPE);
        printf("%s%s", part == parts ? "" : " -> ", shown);
    }
}

static void mark_indirect(const struct row *row)
{
    struct tally tallies[BLOCK_STATES] = {0};
    EACH_POINTER (const struct cell, cell, row->cells)
        add_by_state(tallies, cell);
    if (tallies[STATE_LOST_INDIRECTLY].samples)
        fputs(tallies[STATE_LOST_DIRECTLY].samples ? "  [partly indirect]" : "  [indirect]", stdout);
}

void print_row_chains(const struct row *row, enum grouping grouping)
{
    if (grouping != BY_HOLDER && row->metric == METRIC_LOST)
        mark_indirect(row);
    putchar('\n');
    if (grouping != BY_HOLDER)
        return;
    g_autoptr(GArray) shares = chain_shares(row);
    for (guint i = 0; i < MIN(shares->len, MAX_SHOWN_CHAINS); i++) {
        const struct chain_share *share = &g_array_index(shares, struct chain_share, i);
        const char *types = share->text + strlen(row->group->name);
        if (!types[0] || (shares->len == 1 && strcmp(types, " -> " UNKNOWN_TYPE) == 0))
            continue;
        g_autofree char *bytes = g_strconcat(share->tally.bytes.estimate == share->tally.bytes.certain ? "" : "~",
                                             format_bytes(share->tally.bytes.estimate).text, NULL);
        printf("%s%17s%s  ", style(STYLE_DIM), bytes, style(STYLE_PLAIN));
        print_chain(share->text);
        putchar('\n');
    }
    if (shares->len > MAX_SHOWN_CHAINS)
        printf("%19sand %u more (--json has them all)\n", "", shares->len - MAX_SHOWN_CHAINS);
}

static void json_set_tally(json_object *object, const struct tally *tally)
{
    json_set_estimate(object, "bytes", tally->bytes.estimate);
    json_set_estimate(object, "count", tally->count.estimate);
    json_set_count(object, "samples", tally->samples);
}

void json_set_row_chains(json_object *object, const struct row *row, enum grouping grouping)
{
    struct tally tallies[BLOCK_STATES] = {0};
    EACH_POINTER (const struct cell, cell, row->cells)
        add_by_state(tallies, cell);
    for (int state = STATE_LOST_DIRECTLY; state < BLOCK_STATES && row->metric == METRIC_LOST; state++)
        json_set_tally(json_set_object(object, state_keys[state]), &tallies[state]);
    if (grouping != BY_HOLDER)
        return;
    g_autoptr(GArray) shares = chain_shares(row);
    json_object *array = json_set_array(object, "chains");
    EACH_ELEMENT (const struct chain_share, share, shares) {
        json_object *each = json_append_object(array);
        json_set_text(each, "chain", share->text);
        json_set_tally(each, &share->tally);
    }
}
