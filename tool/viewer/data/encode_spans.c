#include "tool/viewer/data/encode.h"

#include "tool/report/json.h"

struct span_encoder {
    struct payload *payload;
    const struct kept_spans *spans;
    const struct call_profile *calls;
    json_object *functions;
    struct pair_map function_ids; /* id + 1, by label id and, for OTHER_SPANS_ID, by name */
    struct column *gaps, *durations, *names, *flags, *args;
    const struct time_spent *spent;
    struct column *spent_texts; /* for each span that has one: its number, and the text */
};

static void describe_figures(json_object *object, struct function_stats *stats)
{
    json_set_count(object, "calls", stats->calls);
    json_set_count(object, "total", stats->total_ns);
    json_set_count(object, "self", stats->self_ns);
    json_set_count(object, "median", durations_percentile(&stats->durations, 50));
    json_set_count(object, "p99", durations_percentile(&stats->durations, 99));
    json_set_estimate(object, "bytes", stats->allocated.bytes.estimate);
    json_set_count(object, "longest", stats->durations.max);
    json_set_bool(object, "isMedianExact", durations_are_exact(&stats->durations));
}

/* `name` is used only for a span that has no interned label. */
static uint64_t function_id(struct span_encoder *encoder, const struct label *label, const char *name)
{
    static const char *const kinds[] = {[LABEL_FUNCTION] = "function",
                                        [LABEL_SPAN] = "scope",
                                        [LABEL_STALL] = "stall",
                                        [LABEL_INFERRED] = "inferred",
                                        [LABEL_WAIT] = "wait"};
    uint32_t label_id = label ? label->id : OTHER_SPANS_ID;
    uint32_t name_id = payload_text(encoder->payload, name);
    size_t known = GPOINTER_TO_SIZE(pair_map_get(&encoder->function_ids, label_id, name_id));
    if (known)
        return known - 1;
    json_object *object = json_append_object(encoder->functions);
    json_set_text(object, "name", label ? payload_name(encoder->payload, label->name.data) : name);
    json_set_text(object, "kind", kinds[label ? label->kind : LABEL_SPAN]);
    const struct source_frame *frame = label && label->location ? location_frames(label->location, NULL) : NULL;
    json_set_text(object, "file", frame ? frame->file : "");
    json_set_count(object, "line", frame ? frame->line : 0);
    const GPtrArray *all_stats = encoder->calls->functions;
    struct function_stats *stats = label && label_id < all_stats->len ? all_stats->pdata[label_id] : NULL;
    if (stats && (stats->durations.count > 0 || stats->total_ns > 0))
        describe_figures(json_set_object(object, "figures"), stats);
    known = json_object_array_length(encoder->functions);
    pair_map_put(&encoder->function_ids, label_id, name_id, GSIZE_TO_POINTER(known));
    return known - 1;
}

static void encode_level(struct span_encoder *encoder, const GArray *level)
{
    uint64_t last_ns = 0;
    for (guint i = 0; i < level->len; i++) {
        const struct kept_span *span = &g_array_index(level, struct kept_span, i);
        const char *args = span->label_id == OTHER_SPANS_ID ? strchr(span->text, '\n') + 1 : span->text;
        g_autofree char *name = args == span->text ? NULL : g_strndup(span->text, (gsize)(args - 1 - span->text));
        uint64_t begin_ns = MAX(span->begin_ns, last_ns);
        column_add(encoder->gaps, begin_ns - last_ns);
        last_ns = MAX(span->end_ns, begin_ns);
        column_add(encoder->durations, last_ns - begin_ns);
        column_add(encoder->names,
                   function_id(encoder, name ? NULL : encoder->spans->labels->pdata[span->label_id], name));
        column_add(encoder->flags, (uint64_t)span->how << 1 | span->is_resumed);
        column_add(encoder->args, payload_text(encoder->payload, args));
        if (!encoder->spent[span->follow_id].is_known)
            continue;
        g_autofree char *text = time_spent_describe(&encoder->spent[span->follow_id], span->end_ns - span->begin_ns);
        column_add(encoder->spent_texts, encoder->args->count - 1);
        column_add(encoder->spent_texts, payload_text(encoder->payload, text));
    }
}

void encode_spans(struct payload *payload, const struct kept_spans *spans, const struct call_profile *calls,
                  const struct time_spent *spent)
{
    struct span_encoder encoder = {payload, spans, calls, .functions = json_set_array(payload->facts, "functions")};
    encoder.gaps = payload_column(payload, "spanGaps");
    encoder.durations = payload_column(payload, "spanDurations");
    encoder.names = payload_column(payload, "spanFunctions");
    encoder.flags = payload_column(payload, "spanFlags");
    encoder.args = payload_column(payload, "spanArgs");
    encoder.spent = spent;
    encoder.spent_texts = payload_column(payload, "spanTimesSpent");
    struct column *depths = payload_column(payload, "threadDepths");
    struct column *sizes = payload_column(payload, "levelSizes");
    for (guint i = 0; i < spans->thread_count; i++) {
        const GPtrArray *levels = spans->threads[i].levels;
        guint depth = levels ? levels->len : 0;
        while (depth > 0 && ((const GArray *)levels->pdata[depth - 1])->len == 0)
            depth--;
        column_add(depths, depth);
        for (guint level = 0; level < depth; level++) {
            column_add(sizes, ((const GArray *)levels->pdata[level])->len);
            encode_level(&encoder, levels->pdata[level]);
        }
    }
    /* A function has its row of figures even if all its calls were too short to keep. */
    g_autoptr(GPtrArray) rows = call_profile_rows(calls);
    EACH_POINTER (struct function_stats, stats, rows)
        if (stats->label)
            function_id(&encoder, stats->label, NULL);
    pair_map_clear(&encoder.function_ids, NULL);
}
