#include "tool/viewer/data/encode.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tool/replay/outer_frames.h"
#include "tool/replay/runtimes.h"
#include "tool/report/json.h"

enum frame_flag { FRAME_INLINED = 1, FRAME_OF_LIBRARY = 2 };

/* Ids count from 1, and 0 is none. */
struct stack_encoder {
    struct payload *payload;
    struct pair_map node_ids, frame_ids;
    struct column *nodes;  /* for each: how far back its caller is, and its frame */
    struct column *frames; /* for each: function, file, line, module, and enum frame_flag */
    uint64_t node_count;
    GPtrArray *unseen;
    const struct stack_node *shared; /* the innermost node of the last stack that an earlier one had too */
};

static uint64_t frame_id(struct stack_encoder *encoder, struct frame_cursor cursor)
{
    struct location *location = cursor.node->location;
    uint32_t count;
    const struct source_frame *frame = location_frames(location, &count) + cursor.inline_level;
    size_t id = GPOINTER_TO_SIZE(pair_map_get(&encoder->frame_ids, (uintptr_t)frame, 0));
    if (id)
        return id;
    column_add(encoder->frames, payload_text(encoder->payload, payload_name(encoder->payload, frame->function)));
    column_add(encoder->frames, payload_text(encoder->payload, frame->file));
    column_add(encoder->frames, frame->line);
    column_add(encoder->frames, payload_text(encoder->payload, location_module(location)));
    column_add(encoder->frames, (cursor.inline_level + 1 < count ? FRAME_INLINED : 0) |
                                    (is_runtime_frame(cursor) ? FRAME_OF_LIBRARY : 0));
    id = encoder->frame_ids.count + 1;
    pair_map_put(&encoder->frame_ids, (uintptr_t)frame, 0, GSIZE_TO_POINTER(id));
    return id;
}

/* The page has a node for each frame, inlined ones included. */
static uint64_t stack_id(struct stack_encoder *encoder, const struct stack_node *node)
{
    size_t id = 0;
    for (; node && !(id = GPOINTER_TO_SIZE(pair_map_get(&encoder->node_ids, node->id, 0))); node = node->caller)
        g_ptr_array_add(encoder->unseen, (void *)node);
    encoder->shared = node;
    while (encoder->unseen->len > 0) {
        node = g_ptr_array_steal_index(encoder->unseen, encoder->unseen->len - 1);
        uint32_t count;
        location_frames(node->location, &count);
        for (uint32_t i = count; i-- > 0; id = encoder->node_count) {
            column_add(encoder->nodes, ++encoder->node_count - id);
            column_add(encoder->nodes, frame_id(encoder, (struct frame_cursor){node, i}));
        }
        pair_map_put(&encoder->node_ids, node->id, 0, GSIZE_TO_POINTER(id));
    }
    return id;
}

/* Whether no frame inside this one can be start-up code. Rust's `main` is such code itself. */
static bool is_past_start_up(const struct stack_node *node)
{
    return node && node->caller && !is_runtime_frame((struct frame_cursor){node, 0}) &&
           strcmp(location_frames(node->location, NULL)->function, "main") != 0;
}

/* Says which of a stack's frames `report` shows: how many lie inside the site, and how many are shown from there. That
 * is 0 if none is hidden, or if an earlier stack has shown which are, since finding out walks the whole stack. */
static void encode_shown_part(struct column *column, const struct stack_node *stack, const struct stack_node *shared,
                              const struct folding *folding)
{
    struct frame_cursor site = site_of(stack, folding);
    uint32_t inside = 0;
    for (struct frame_cursor at = {stack, 0}; at.node != site.node || at.inline_level != site.inline_level; inside++)
        frame_cursor_next(&at);
    column_add(column, inside);
    column_add(column, folding->is_automatic && !is_past_start_up(shared) ? frames_before_start_up(site) : 0);
}

static void encode_stacks(struct payload *payload, const struct kept_sample *samples, guint count,
                          const struct folding *folding)
{
    g_autoptr(GPtrArray) unseen = g_ptr_array_new();
    struct stack_encoder encoder = {payload, .unseen = unseen};
    encoder.nodes = payload_column(payload, "nodes");
    encoder.frames = payload_column(payload, "frames");
    struct column *stacks = payload_column(payload, "sampleStacks");
    struct column *shown_parts = payload_column(payload, "shownParts");
    g_autoptr(GArray) is_described = g_array_new(FALSE, TRUE, sizeof(bool)); /* by id */
    for (guint i = 0; i < count; i++) {
        const struct stack_node *stack = samples[i].sample.stack;
        uint64_t id = stack_id(&encoder, stack);
        column_add(stacks, id);
        g_array_set_size(is_described, (guint)encoder.node_count + 1);
        if (id && !g_array_index(is_described, bool, id)) {
            g_array_index(is_described, bool, id) = true;
            column_add(shown_parts, id);
            encode_shown_part(shown_parts, stack, encoder.shared, folding);
        }
    }
    pair_map_clear(&encoder.node_ids, NULL);
    pair_map_clear(&encoder.frame_ids, NULL);
}

static void encode_groups(struct payload *payload, enum grouping grouping, const struct kept_sample *samples,
                          guint count)
{
    struct column *column = payload_column(payload, grouping == BY_SITE ? "sampleSites" : "sampleTypes");
    json_object *list = json_set_array(payload->facts, grouping == BY_SITE ? "sites" : "types");
    struct pair_map ids = {0};
    for (guint i = 0; i < count; i++) {
        const struct group *group = group_row(grouping == BY_SITE ? samples[i].site : samples[i].type);
        size_t id = GPOINTER_TO_SIZE(pair_map_get(&ids, (uintptr_t)group, 0));
        if (!id) {
            json_object *object = json_append_object(list);
            json_set_text(object, "name", payload_name(payload, group->name));
            json_set_text(object, "file", group->file);
            json_set_count(object, "line", group->line);
            if (group->callers)
                json_set_texts(object, "callers", group->callers);
            id = ids.count + 1;
            pair_map_put(&ids, (uintptr_t)group, 0, GSIZE_TO_POINTER(id));
        }
        column_add(column, id - 1);
    }
    pair_map_clear(&ids, NULL);
}

struct sample_end {
    uint64_t event;
    guint index;
};

static int compare_endings(const void *first, const void *second)
{
    const struct sample_end *a = first;
    const struct sample_end *b = second;
    return (a->event > b->event) - (a->event < b->event);
}

/* Encodes the order of the replay's events, which the peak depends on. 0 is the next allocation, and N is the end of
 * the Nth most recent one. */
static void encode_order(struct column *order, const struct kept_sample *samples, guint count)
{
    g_autofree struct sample_end *endings = g_new(struct sample_end, count + 1);
    for (guint i = 0; i < count; i++)
        endings[i] = (struct sample_end){samples[i].end_event, i};
    qsort(endings, count, sizeof *endings, compare_endings);
    for (guint begun = 0, ended = 0; ended < count; ended++) {
        for (; begun < count && samples[begun].begin_event < endings[ended].event; begun++)
            column_add(order, 0);
        column_add(order, begun - endings[ended].index);
    }
}

static void encode_texts(struct payload *payload, const struct kept_sample *samples, guint count)
{
    struct column *types = payload_column(payload, "sampleTypeNames");
    struct column *evidence = payload_column(payload, "sampleEvidence");
    struct column *pools = payload_column(payload, "samplePools");
    struct column *tasks = payload_column(payload, "sampleTasks");
    for (guint i = 0; i < count; i++) {
        const struct sample *sample = &samples[i].sample;
        char task[24] = "";
        if (sample->task)
            g_snprintf(task, sizeof task, "0x%" PRIx64, sample->task);
        column_add(types, payload_text(payload, sample->type));
        column_add(evidence, payload_text(payload, sample->evidence));
        column_add(pools, payload_text(payload, sample->pool));
        column_add(tasks, payload_text(payload, task));
    }
}

/* A sample's chain is 0 if it has none. */
static void encode_chains(struct payload *payload, const struct kept_sample *samples, guint count)
{
    struct column *column = payload_column(payload, "sampleChains");
    json_object *list = json_set_array(payload->facts, "chains");
    struct pair_map ids = {0};
    for (guint i = 0; i < count; i++) {
        const struct holder_chain *chain = samples[i].chain;
        size_t id = chain ? GPOINTER_TO_SIZE(pair_map_get(&ids, (uintptr_t)chain, 0)) : 0;
        if (chain && !id) {
            json_object *object = json_append_object(list);
            json_set_text(object, "holder", payload_name(payload, chain->holder));
            json_set_text(object, "text", chain->text);
            json_set_count(object, "state", chain->state);
            id = ids.count + 1;
            pair_map_put(&ids, (uintptr_t)chain, 0, GSIZE_TO_POINTER(id));
        }
        column_add(column, id);
    }
    pair_map_clear(&ids, NULL);
}

void encode_samples(struct payload *payload, const struct kept_samples *kept, const struct folding *folding)
{
    const struct kept_sample *samples = (const void *)kept->samples->data;
    guint count = kept->samples->len;
    struct column *steps = payload_column(payload, "sampleSteps");
    struct column *lifetimes = payload_column(payload, "sampleLifetimes");
    struct column *sizes = payload_column(payload, "sampleSizes");
    struct column *weights = payload_column(payload, "sampleWeights");
    struct column *threads = payload_column(payload, "sampleThreads");
    struct column *freers = payload_column(payload, "sampleFreers");
    struct column *depths = payload_column(payload, "sampleDepths");
    struct column *kinds = payload_column(payload, "sampleKinds");
    struct column *flags = payload_column(payload, "sampleFlags");
    uint64_t last_ns = 0;
    for (guint i = 0; i < count; i++) {
        const struct sample *sample = &samples[i].sample;
        uint64_t time_ns = sample->time_ns;
        column_add(steps, time_ns >= last_ns ? (time_ns - last_ns) << 1 : (last_ns - time_ns) << 1 | 1);
        last_ns = time_ns;
        column_add(lifetimes, samples[i].end_ns - time_ns);
        column_add(sizes, sample->size);
        column_add_real(weights, kept_sample_weight(kept, &samples[i]));
        column_add(threads, sample->thread->index);
        column_add(freers, samples[i].freed_by ? samples[i].freed_by->index + 1 : 0);
        column_add(depths, samples[i].depth);
        column_add(kinds, sample_kind(sample));
        column_add(flags, sample->flags & SAMPLE_PUBLIC_FLAGS);
    }
    encode_texts(payload, samples, count);
    encode_chains(payload, samples, count);
    encode_order(payload_column(payload, "order"), samples, count);
    encode_stacks(payload, samples, count, folding);
    encode_groups(payload, BY_SITE, samples, count);
    encode_groups(payload, BY_TYPE, samples, count);
}
