#include <math.h>
#include <stdio.h>

#include "analysis/call_tree.h"
#include "cli/figures.h"
#include "cli/inquiry.h"

enum { DEFAULT_TOP = 10, CHART_HEIGHT = 3, CHART_STEPS = 8 };
/* Branches under this share of the total are left out of a tree in text, unless --top is 0. */
#define SMALLEST_BRANCH 0.01

static const char *const grouping_names[] = {"site", "stack", "type", "size", "thread", "process", NULL};

struct report {
    const struct inquiry *inquiry;
    const struct heap_profile *profile;
    bool is_tree;
};

static struct estimate estimate_of(const struct report *report, const struct tally *tally)
{
    return heap_profile_estimate(report->profile, tally, report->inquiry->metric, false, Z_95);
}

static struct estimate total_of(const struct report *report, const struct heap *heap, enum metric metric)
{
    return heap_profile_estimate(report->profile, &heap->totals[metric], metric, true, Z_95);
}

static struct tree_node *tree_of(const struct report *report, struct row *const *rows, guint count)
{
    struct tree_node *root = call_tree_new();
    for (guint i = 0; i < count; i++)
        call_tree_add(root, rows[i], report->inquiry->metric, &report->inquiry->query.folding);
    call_tree_sort(root);
    return root;
}

/* By site or by stack there is one tree. By anything else each row has its own. */
static bool has_one_tree(const struct report *report)
{
    return report->is_tree && report->profile->grouping <= BY_STACK;
}

static void print_totals(const struct report *report)
{
    const struct heap_profile *profile = report->profile;
    g_autofree char *peak =
        profile->capture_count > 1
            ? g_strdup("sum of the peaks")
            : g_strdup_printf("peak, at %s", words_for_duration((double)profile->heaps[0].peak_ns).text);
    g_autofree char *churn =
        g_strdup_printf("freed within %s", words_for_duration((double)profile->query->short_life_ns).text);
    const char *titles[] = {[METRIC_ALLOCATED] = "allocated",
                            [METRIC_PEAK] = peak,
                            [METRIC_LIVE] = "live at the end",
                            [METRIC_CHURN] = churn};
    const enum metric order[] = {METRIC_ALLOCATED, METRIC_PEAK, METRIC_LIVE, METRIC_CHURN};
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
        struct estimate total = total_of(report, &profile->heaps[0], order[i]);
        printf("%-21s%s%11s%s in %11s blocks", titles[order[i]], style(STYLE_BOLD),
               words_for_estimate(total.bytes, words_for_bytes).text, style(STYLE_PLAIN),
               words_for_estimate(total.count, words_for_count).text);
        if (profile->coarseness.is_sampled)
            printf("  %s(%s)%s", style(STYLE_DIM), words_for_interval(total.bytes, words_for_bytes).text,
                   style(STYLE_PLAIN));
        putchar('\n');
    }
}

static bool can_show_blocks(void)
{
    const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        const char *locale = g_getenv(variables[i]);
        if (locale && locale[0])
            return strcasestr(locale, "utf") != NULL;
    }
    return false;
}

static void print_chart(const struct heap_profile *profile)
{
    static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const letters[] = {" ", "_", "_", ".", ".", ":", ":", "#", "#"};
    const char *const *glyphs = can_show_blocks() ? blocks : letters;
    const struct heap *heap = &profile->heaps[0];
    for (int line = CHART_HEIGHT - 1; line >= 0; line--) {
        printf("%11s |", line == CHART_HEIGHT - 1 ? words_for_bytes(heap->peak_bytes).text : line ? "" : "0");
        for (int column = 0; column < CHART_COLUMNS; column++) {
            double steps = heap->chart[column] < 0.5
                               ? 0
                               : ceil(heap->chart[column] / heap->peak_bytes * CHART_HEIGHT * CHART_STEPS);
            fputs(glyphs[(int)CLAMP(steps - line * CHART_STEPS, 0, CHART_STEPS)], stdout);
        }
        putchar('\n');
    }
    printf("%13s%-24s%-16s%24s\n", "", words_for_duration((double)profile->shown.from_ns).text, "live heap",
           words_for_duration((double)profile->shown.to_ns).text);
}

/* NOLINTNEXTLINE(misc-no-recursion): a call tree's depth is bounded */
static void print_branches(const struct report *report, const struct tree_node *node, double total_bytes, int depth)
{
    unsigned left_out = 0;
    EACH_POINTER (struct tree_node, child, node->children) {
        if (report->inquiry->top != UINT64_MAX && child->tally.bytes.estimate < SMALLEST_BRANCH * total_bytes) {
            left_out++;
            continue;
        }
        print_row_figures(estimate_of(report, &child->tally), total_bytes, report->profile->coarseness.is_sampled);
        printf("%*s", depth, "");
        print_group(&(struct group){.name = child->function}, BY_SITE);
        print_branches(report, child, total_bytes, depth + 1);
    }
    if (left_out)
        printf("%s%*s(%u more, each under 1%%)%s\n", style(STYLE_DIM),
               depth + (report->profile->coarseness.is_sampled ? 54 : 31), "", left_out, style(STYLE_PLAIN));
}

static void print_heap(const struct report *report, const struct heap *heap)
{
    const struct heap_profile *profile = report->profile;
    enum metric metric = report->inquiry->metric;
    g_autofree char *heading = g_strdup_printf("%s, by %s", metric_names[metric],
                                               has_one_tree(report) ? "caller" : grouping_names[profile->grouping]);
    print_row_heading(heading, profile->coarseness.is_sampled);
    if (!report->is_tree) {
        print_rows(profile, heap, metric, report->inquiry->top);
        return;
    }
    g_autoptr(GPtrArray) rows = heap_rows(heap, metric);
    double total_bytes = heap->totals[metric].bytes.estimate;
    guint step = has_one_tree(report) ? rows->len : 1;
    for (guint i = 0; i < MIN(rows->len, report->inquiry->top); i += step) {
        struct row *const *first = (struct row *const *)rows->pdata + i;
        if (!has_one_tree(report)) {
            print_row_figures(estimate_of(report, &(*first)->tally), total_bytes, profile->coarseness.is_sampled);
            print_group((*first)->group, profile->grouping);
        }
        struct tree_node *root = tree_of(report, first, step);
        print_branches(report, root, total_bytes, has_one_tree(report) ? 0 : 2);
        call_tree_free(root);
    }
    if (!has_one_tree(report) && rows->len > report->inquiry->top)
        printf("and %s more (--top 0 shows all)\n", words_for_count((double)(rows->len - report->inquiry->top)).text);
}

static void print_text(const struct report *report)
{
    const struct heap_profile *profile = report->profile;
    const struct heap *heap = &profile->heaps[0];
    if (profile->coarseness.is_sampled)
        printf("Estimates (~) from %s samples, with 95%% intervals.\n",
               words_for_count((double)heap->totals[METRIC_ALLOCATED].samples).text);
    else
        puts("Exact figures: every allocation was recorded.");
    print_totals(report);
    putchar('\n');
    if (profile->capture_count == 1 && heap->peak_bytes > 0)
        print_chart(profile);
    print_heap(report, heap);
    if (profile->heaps[1].totals[report->inquiry->metric].samples > 0) {
        puts("\nBlocks of custom allocators, which are not in the totals:");
        print_heap(report, &profile->heaps[1]);
    }
    print_warnings(&report->inquiry->findings);
}

/* NOLINTNEXTLINE(misc-no-recursion): a call tree's depth is bounded */
static void describe_branches(const struct report *report, const struct tree_node *node, json_object *array)
{
    EACH_POINTER (struct tree_node, child, node->children) {
        json_object *object = json_append_object(array);
        json_set_group(object, &(struct group){.name = child->function, .file = child->file}, BY_SITE);
        json_set_figures(object, estimate_of(report, &child->tally), child->tally.samples);
        describe_branches(report, child, json_set_array(object, "children"));
    }
}

static void describe_rows(const struct report *report, const struct heap *heap, json_object *array)
{
    g_autoptr(GPtrArray) rows = heap_rows(heap, report->inquiry->metric);
    guint step = has_one_tree(report) ? rows->len : 1;
    for (guint i = 0; i < MIN(rows->len, report->inquiry->top); i += step) {
        struct row *const *first = (struct row *const *)rows->pdata + i;
        json_object *object = has_one_tree(report) ? NULL : json_append_object(array);
        if (object) {
            json_set_group(object, (*first)->group, report->profile->grouping);
            json_set_figures(object, estimate_of(report, &(*first)->tally), (*first)->tally.samples);
        }
        if (report->is_tree) {
            struct tree_node *root = tree_of(report, first, step);
            describe_branches(report, root, object ? json_set_array(object, "children") : array);
            call_tree_free(root);
        }
    }
}

static void describe_heap(const struct report *report, const struct heap *heap, json_object *object)
{
    enum metric asked = report->inquiry->metric;
    json_set_figures(json_set_object(object, "total"), total_of(report, heap, asked), heap->totals[asked].samples);
    json_object *totals = json_set_object(object, "totals");
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        json_set_figures(json_set_object(totals, metric_names[metric]), total_of(report, heap, metric),
                         heap->totals[metric].samples);
    if (report->profile->capture_count == 1)
        json_set_count(object, "peak_ns", heap->peak_ns);
    describe_rows(report, heap, json_set_array(object, "rows"));
}

static void print_json(const struct report *report)
{
    const struct heap_profile *profile = report->profile;
    json_object *document = json_document(&report->inquiry->findings);
    json_set_text(document, "metric", metric_names[report->inquiry->metric]);
    json_set_text(document, "by", grouping_names[profile->grouping]);
    json_set_bool(document, "exact", !profile->coarseness.is_sampled);
    describe_heap(report, &profile->heaps[0], document);
    if (profile->heaps[1].samples_seen > 0)
        describe_heap(report, &profile->heaps[1], json_set_object(document, "custom"));
    json_print(document);
}

static int run(struct invocation *invocation)
{
    CLEARED_INQUIRY inquiry;
    int grouping = BY_SITE;
    bool is_json = cli_flag(invocation, "json");
    if (!inquiry_start(&inquiry, invocation, is_json ? 0 : DEFAULT_TOP) ||
        !flag_choice(invocation, "by", grouping_names, &grouping))
        return STATUS_BAD_INPUT;
    if (invocation->operand_count == 0)
        return cli_refuse(invocation, "report needs a capture, as in: %s", invocation->command->example);
    if (!inquiry_open(&inquiry, invocation->operands, invocation->operand_count))
        return STATUS_BAD_INPUT;
    bool is_tree = cli_flag(invocation, "tree");
    struct heap_profile *profile =
        inquiry_profile(&inquiry, (enum grouping)grouping, is_tree, 0, inquiry.captures->len);
    if (is_tree)
        PAIR_MAP_EACH (entry, &profile->heaps[0].cells)
            for (struct frame_cursor cursor = {((struct cell *)entry->value)->stack, 0}; frame_cursor_next(&cursor);) {
                /* Naming the frames now finds the binaries that are missing, in time for the warnings. */
            }
    inquiry_conclude(&inquiry);
    (is_json ? print_json : print_text)(&(struct report){&inquiry, profile, is_tree});
    heap_profile_free(profile);
    return STATUS_DONE;
}

const struct command report_command = {
    .name = "report",
    .summary = "Show what was allocated, what stayed live, the peak and the churn",
    .operands = "CAPTURE...",
    .example = "spall-alloc report app.capture --metric live --by type --from 10s",
    .flags =
        (const struct flag[]){
            {"by", 0, "GROUPING", "site (default), stack, type, size, thread or process"},
            {"tree", 0, NULL, "show a call tree"},
            HEAP_FLAGS,
            TOP_FLAG,
            JSON_FLAG,
            {0},
        },
    .usage_status = STATUS_BAD_INPUT,
    .run = run,
};
