#include "tool/report/sample_filter.h"

#include "settings/patterns.h"
#include "tool/replay/outer_frames.h"
#include "tool/replay/typing.h"

static char wanted, unwanted;

void sample_filter_init(struct sample_filter *filter, const struct query *query)
{
    *filter = (struct sample_filter){query, stack_filter_new(query),
                                     .filters_stacks = query->function || query->site || query_ignores_stacks(query)};
}

void sample_filter_clear(struct sample_filter *filter)
{
    stack_filter_free(filter->stacks);
    pair_map_clear(&filter->type_results, NULL);
    g_free(filter->wanted_threads);
}

/* `wish` may be the id, a pattern for the name, or both as a row shows them: "worker (12)". */
static bool is_named(const char *wish, const char *name, uint32_t id)
{
    if (!wish)
        return true;
    g_autofree char *number = g_strdup_printf("%u", id);
    g_autofree char *both = g_strdup_printf("%s (%u)", name, id);
    return strcmp(wish, number) == 0 || strcmp(wish, both) == 0 || pattern_matches(wish, name);
}

bool query_wants_thread(const struct query *query, const struct recorded_thread *thread)
{
    return is_named(query->thread, thread->name, thread->tid) &&
           (!query->process || is_named(query->process, thread->process->name, thread->process->pid));
}

void sample_filter_start_capture(struct sample_filter *filter, const struct capture *capture)
{
    filter->wanted_threads = g_renew(bool, filter->wanted_threads, capture->threads->len);
    EACH_POINTER (struct recorded_thread, thread, capture->threads)
        filter->wanted_threads[thread->index] = query_wants_thread(filter->query, thread);
}

static bool has_wanted_type(struct sample_filter *filter, const struct sample *sample)
{
    if (!filter->query->type)
        return true;
    void *result = pair_map_get(&filter->type_results, (uintptr_t)sample->type, 0);
    if (!result) {
        result = typing_matches(filter->query->type, sample->type ? sample->type : UNKNOWN_TYPE) ? &wanted : &unwanted;
        pair_map_put(&filter->type_results, (uintptr_t)sample->type, 0, result);
    }
    return result == &wanted;
}

static const struct stack_match *match_stack(struct sample_filter *filter, const struct sample *sample)
{
    static const struct stack_match any = {.has_function = true};
    return filter->filters_stacks ? stack_filter_match(filter->stacks, sample->stack) : &any;
}

/* The filters that need no explanation when they leave a sample out. */
static bool is_asked_about(const struct sample_filter *filter, const struct sample *sample,
                           const struct stack_match *match)
{
    const struct query *query = filter->query;
    return filter->wanted_threads[sample->thread->index] && !match->has_other_site &&
           (!query->has_size || sample->size == query->size);
}

/* Each filter sees every sample, so that it knows all the names that the capture has. */
bool sample_filter_passes(struct sample_filter *filter, const struct sample *sample)
{
    const struct stack_match *match = match_stack(filter, sample);
    return has_wanted_type(filter, sample) && is_asked_about(filter, sample, match) && match->has_function &&
           !match->rule;
}

GPtrArray *sample_filter_seen_types(const struct sample_filter *filter)
{
    GPtrArray *types = g_ptr_array_new();
    PAIR_MAP_EACH (entry, &filter->type_results)
        if (entry->first)
            g_ptr_array_add(types, (void *)(uintptr_t)entry->first);
    return types;
}

bool sample_filter_has_seen_type(const struct sample_filter *filter, const char *pattern)
{
    PAIR_MAP_EACH (entry, &filter->type_results)
        if (entry->first && typing_matches(pattern, (const char *)(uintptr_t)entry->first))
            return true;
    return false;
}

static bool may_hide_function(const struct sample *sample, const struct stack_match *match)
{
    return match->is_unreadable || (sample->flags & SAMPLE_STACK_TOO_DEEP) ||
           ((sample->flags & SAMPLE_STACK_BROKEN) && !stack_starts_in_runtime(sample->stack));
}

bool sample_filter_explain(struct sample_filter *filter, const struct sample *sample, enum exclusion *exclusion,
                           const char **rule)
{
    const struct stack_match *match = match_stack(filter, sample);
    bool has_type = has_wanted_type(filter, sample);
    *rule = match->rule;
    if (!is_asked_about(filter, sample, match))
        return false;
    if (match->rule && has_type && match->has_function)
        *exclusion = EXCLUDED_BY_RULE;
    else if (!match->rule && has_type && may_hide_function(sample, match))
        *exclusion = EXCLUDED_CUT_STACK;
    else if (!match->rule && !sample->type && match->has_function)
        *exclusion = EXCLUDED_UNTYPED;
    else
        return false;
    return true;
}
