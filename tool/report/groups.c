#include "tool/report/groups.h"

#include <inttypes.h>

#include "os/compiler.h"
#include "settings/patterns.h"
#include "tool/capture/formatting.h"
#include "tool/replay/outer_frames.h"
#include "tool/replay/typing.h"
#include "tool/report/stack_filter.h"

struct seen_stack {
    const char *family;
    struct observed_type *observed;
};

struct grouper {
    const struct query *query;
    enum grouping grouping;
    GHashTable *groups;             /* by a key that identifies the group */
    struct pair_map seen;           /* observed types, by the sample fields that the grouping uses */
    struct pair_map observed_types; /* by group, and the origin or name of the type */
    struct pair_map type_results;   /* whether --type matches, by type */
    struct pair_map exclusions;     /* observed types, by exclusion and its rule or size */
    struct stack_filter *stack_filter;
    bool filters_stacks;
    bool *wanted_threads;
    GArray *seen_stacks; /* by stack id, its first entry of `seen`: an array is faster when there are millions */
    struct pair_map groups_by_site; /* by the site's frame, and the type if the grouping uses it */
    /* Caches the last sample's group, if placing an equal sample would have no side effect. `type` is NULL for an
     * inferred type, which matches at any array length. */
    struct {
        const struct stack_node *stack;
        const struct recorded_thread *thread;
        const char *evidence, *type;
        const struct observed_type *observed;
    } last;
};

static char wanted, unwanted;

static void free_group(void *pointer)
{
    struct group *group = pointer;
    g_clear_pointer(&group->observed_types, g_ptr_array_unref);
    g_clear_pointer(&group->callers, g_ptr_array_unref);
    g_free((char *)group->name);
    g_free(group);
}

struct grouper *grouper_new(const struct query *query, enum grouping grouping)
{
    struct grouper *grouper = g_new(struct grouper, 1);
    *grouper =
        (struct grouper){query, grouping, .groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_group)};
    grouper->stack_filter = stack_filter_new(query);
    grouper->filters_stacks = query->function || query->site || (query->ignored && query->ignored->len) ||
                              (query->suppressions && query->suppressions->len);
    grouper->seen_stacks = g_array_new(FALSE, TRUE, sizeof(struct seen_stack));
    return grouper;
}

void grouper_free(struct grouper *grouper)
{
    g_hash_table_unref(grouper->groups);
    pair_map_clear(&grouper->seen, NULL);
    pair_map_clear(&grouper->observed_types, g_free);
    pair_map_clear(&grouper->type_results, NULL);
    pair_map_clear(&grouper->exclusions, g_free);
    stack_filter_free(grouper->stack_filter);
    g_free(grouper->wanted_threads);
    g_array_unref(grouper->seen_stacks);
    pair_map_clear(&grouper->groups_by_site, NULL);
    g_free(grouper);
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

void grouper_start_capture(struct grouper *grouper, const struct capture *capture)
{
    pair_map_clear(&grouper->seen, NULL);
    grouper->last.thread = NULL;
    grouper->wanted_threads = g_renew(bool, grouper->wanted_threads, capture->threads->len);
    EACH_POINTER (struct recorded_thread, thread, capture->threads)
        grouper->wanted_threads[thread->index] = query_wants_thread(grouper->query, thread);
}

static const char *type_of(const struct sample *sample)
{
    return sample->type ? sample->type : UNKNOWN_TYPE;
}

static bool has_wanted_type(struct grouper *grouper, const struct sample *sample)
{
    if (!grouper->query->type)
        return true;
    void *result = pair_map_get(&grouper->type_results, (uintptr_t)sample->type, 0);
    if (!result)
        pair_map_put(&grouper->type_results, (uintptr_t)sample->type, 0,
                     result = typing_matches(grouper->query->type, type_of(sample)) ? &wanted : &unwanted);
    return result == &wanted;
}

static const struct stack_match *match_stack(struct grouper *grouper, const struct sample *sample)
{
    static const struct stack_match any = {.has_function = true};
    return grouper->filters_stacks ? stack_filter_match(grouper->stack_filter, sample->stack) : &any;
}

/* The filters that need no explanation when they leave a sample out. */
static bool is_asked_about(const struct grouper *grouper, const struct sample *sample, const struct stack_match *match)
{
    const struct query *query = grouper->query;
    return grouper->wanted_threads[sample->thread->index] && !match->has_other_site &&
           (!query->has_size || sample->size == query->size);
}

/* Each filter sees every sample, so that it knows all the names that the capture has. */
static bool is_wanted(struct grouper *grouper, const struct sample *sample)
{
    const struct stack_match *match = match_stack(grouper, sample);
    return has_wanted_type(grouper, sample) && is_asked_about(grouper, sample, match) && match->has_function &&
           !match->rule;
}

const struct stack_filter *grouper_stack_filter(const struct grouper *grouper)
{
    return grouper->stack_filter;
}

GPtrArray *grouper_seen_types(const struct grouper *grouper)
{
    GPtrArray *types = g_ptr_array_new();
    PAIR_MAP_EACH (entry, &grouper->type_results)
        if (entry->first)
            g_ptr_array_add(types, (void *)(uintptr_t)entry->first);
    return types;
}

bool grouper_has_seen_type(const struct grouper *grouper, const char *pattern)
{
    PAIR_MAP_EACH (entry, &grouper->type_results)
        if (entry->first && typing_matches(pattern, (const char *)(uintptr_t)entry->first))
            return true;
    return false;
}

/* Offsets change with every build, so unnamed code is identified by its module. */
static void append_unnamed(GString *name, const struct source_frame *frame)
{
    const char *plus = strrchr(frame->function, '+');
    g_string_append_printf(name, "[unnamed in %.*s]", plus ? (int)(plus - frame->function) : 1,
                           plus ? frame->function : "?");
}

static void name_across_builds(const struct source_frame *frame, struct frame_cursor cursor, GString *name)
{
    append_unnamed(g_string_truncate(name, 0), frame);
    if ((frame = first_named_frame(cursor)))
        g_string_append_printf(name, " < %s", frame->function);
}

static void describe_stack(const struct grouper *grouper, struct group *group, GString *name, GString *detail)
{
    const struct query *query = grouper->query;
    uint64_t limit = query->hides_start_up ? frames_before_start_up(group->site) : UINT32_MAX;
    limit = query->depth ? MIN(limit, query->depth) : limit;
    group->has_chosen_depth = query->has_depth;
    g_string_assign(detail, grouper->grouping == BY_STACK ? group->file : short_path(group->file));
    g_string_truncate(name, 0);
    struct frame_cursor cursor = group->site;
    for (const struct source_frame *frame; group->frame_count < limit && (frame = frame_cursor_next(&cursor));) {
        g_string_append(name, group->frame_count++ ? " < " : "");
        if (grouper->grouping == BY_STACK)
            g_string_append_printf(detail, ":%u", frame->line);
        if (grouper->grouping == BY_FUNCTION_STACK && frame->is_unnamed)
            append_unnamed(name, frame);
        else
            g_string_append(name, frame->function);
    }
}

/* `detail` receives the text that distinguishes groups with the same name. */
static void describe_site(const struct grouper *grouper, const struct sample *sample, struct group *group,
                          GString *name, GString *detail)
{
    struct frame_cursor cursor = group->site = site_of(sample->stack, &grouper->query->folding);
    const struct source_frame *frame = frame_cursor_next(&cursor);
    g_string_assign(name, frame ? frame->function : "unknown");
    if (!frame)
        return;
    group->file = frame->file;
    group->line = frame->line;
    if (grouper->grouping == BY_FUNCTION) {
        g_string_assign(detail, short_path(frame->file));
        if (frame->is_unnamed)
            name_across_builds(frame, cursor, name);
        return;
    }
    if (grouper->grouping == BY_STACK || grouper->grouping == BY_FUNCTION_STACK) {
        describe_stack(grouper, group, name, detail);
        return;
    }
    g_string_printf(detail, "%s:%u", frame->file, frame->line);
    if (grouper->grouping == BY_SITE_AND_TYPE)
        g_string_append_printf(detail, "\n%s", group->type = sample->type ? typing_family(sample) : UNKNOWN_TYPE);
}

static struct group *keep(struct grouper *grouper, struct group *group, const char *name, GString *key)
{
    g_string_append_printf(key, "\n%s", name);
    struct group *known = g_hash_table_lookup(grouper->groups, key->str);
    if (!known) {
        group->name = g_strdup(name);
        group->observed_types = grouper->grouping <= BY_TYPE ? g_ptr_array_new() : NULL;
        g_hash_table_insert(grouper->groups, g_strdup(key->str), known = g_memdup2(group, sizeof *group));
    }
    return known;
}

static struct group *find_or_add(struct grouper *grouper, const struct sample *sample)
{
    const struct recorded_thread *thread = sample->thread;
    struct group group = {.file = ""};
    g_autoptr(GString) name = g_string_new("");
    g_autoptr(GString) key = g_string_new("");
    switch (grouper->grouping) {
    case BY_TYPE:
        g_string_assign(name, sample->type ? typing_family(sample) : UNKNOWN_TYPE);
        if (typing_origin(sample))
            g_string_printf(key, "%p", (const void *)typing_origin(sample));
        break;
    case BY_SIZE:
        g_string_printf(name, "%" PRIu64, group.size = sample->size);
        break;
    case BY_THREAD:
        g_string_printf(name, "%s (%u)", group.thread = thread->name, thread->tid);
        g_string_printf(key, "%p", (const void *)thread->process);
        break;
    case BY_PROCESS:
        g_string_printf(name, "%s (%u)", group.process = thread->process->name, thread->process->pid);
        g_string_printf(key, "%p", (const void *)thread->process);
        break;
    case BY_HOLDER:
        break;
    case BY_LABELS:
        g_string_printf(key, "%s\n%s\n%s\n%" PRIu64, group.type = type_of(sample), group.thread = thread->name,
                        group.process = thread->process->name, group.size = sample->size);
        break;
    default:
        describe_site(grouper, sample, &group, name, key);
    }
    return keep(grouper, &group, name->str, key);
}

/* Many stacks share a site, and making its key is slow. */
static struct group *group_of(struct grouper *grouper, const struct sample *sample)
{
    enum grouping grouping = grouper->grouping;
    if (grouping != BY_SITE && grouping != BY_SITE_AND_TYPE && grouping != BY_FUNCTION)
        return find_or_add(grouper, sample);
    const struct source_frame *site =
        frame_cursor_next((struct frame_cursor[]){site_of(sample->stack, &grouper->query->folding)});
    if (!site || (grouping == BY_FUNCTION && site->is_unnamed))
        return find_or_add(grouper, sample);
    uintptr_t type = grouping == BY_SITE_AND_TYPE ? (uintptr_t)typing_family(sample) : 0;
    struct group *group = pair_map_get(&grouper->groups_by_site, (uintptr_t)site, type);
    if (!group)
        pair_map_put(&grouper->groups_by_site, (uintptr_t)site, type, group = find_or_add(grouper, sample));
    return group;
}

static void show_as(struct grouper *grouper, struct observed_type *observed, const char *type)
{
    struct group *group = observed->group;
    observed->type = type;
    if (grouper->grouping != BY_TYPE)
        return;
    g_autoptr(GString) key = g_string_new("");
    g_ptr_array_remove(group_row(group)->observed_types, observed);
    group->row = keep(grouper, &(struct group){.file = ""}, type, key);
    g_ptr_array_add(group->row->observed_types, observed);
}

static void note_caller(const struct grouper *grouper, struct group *group, const struct sample *sample)
{
    struct frame_cursor cursor = group->site;
    const struct source_frame *frame = frame_cursor_next(&cursor);
    if (!frame || !frame->is_unnamed || !(frame = first_named_frame(site_of(sample->stack, &grouper->query->folding))))
        return;
    if (!group->callers)
        group->callers = g_ptr_array_new();
    if (!g_ptr_array_find(group->callers, frame->function, NULL))
        g_ptr_array_add(group->callers, (void *)frame->function);
}

static struct observed_type *first_observation(struct grouper *grouper, const struct sample *sample)
{
    struct group *group = group_of(grouper, sample);
    if (grouper->grouping == BY_SITE || grouper->grouping == BY_SITE_AND_TYPE)
        note_caller(grouper, group, sample);
    const struct stack_type *origin = typing_origin(sample);
    uintptr_t kind = !group->observed_types ? 0 : origin ? (uintptr_t)origin : (uintptr_t)sample->type;
    struct observed_type *observed = pair_map_get(&grouper->observed_types, (uintptr_t)group, kind);
    if (observed)
        return observed;
    observed = g_memdup2(&(struct observed_type){sample->type, sample->evidence, group}, sizeof *observed);
    pair_map_put(&grouper->observed_types, (uintptr_t)group, kind, observed);
    if (group->observed_types)
        g_ptr_array_add(group->observed_types, observed);
    if (origin)
        show_as(grouper, observed, sample->type);
    return observed;
}

/* NULL if the stack was first seen with another type. */
static struct observed_type *observe_stack(struct grouper *grouper, const struct sample *sample, const char *family)
{
    uint32_t id = sample->stack->id;
    if (id >= grouper->seen_stacks->len)
        g_array_set_size(grouper->seen_stacks, id + 4096);
    struct seen_stack *seen = &g_array_index(grouper->seen_stacks, struct seen_stack, id);
    if (!seen->observed)
        *seen = (struct seen_stack){family, first_observation(grouper, sample)};
    return seen->family == family ? seen->observed : NULL;
}

static OS_NOINLINE const struct observed_type *place(struct grouper *grouper, const struct sample *sample)
{
    if (!is_wanted(grouper, sample))
        return NULL;
    const char *family = typing_family(sample);
    struct observed_type *observed = NULL;
    uint64_t first = (uintptr_t)sample->stack;
    uint64_t second = (uintptr_t)(grouper->grouping == BY_LABELS ? sample->type : family);
    if (grouper->grouping == BY_TYPE)
        first = (uintptr_t)typing_origin(sample);
    else if (grouper->grouping == BY_SIZE)
        first = sample->size;
    else if (grouper->grouping == BY_THREAD || grouper->grouping == BY_PROCESS)
        first = sample->thread->index;
    else if (grouper->grouping == BY_LABELS && sample->size > UINT32_MAX)
        return first_observation(grouper, sample);
    else if (grouper->grouping == BY_LABELS)
        first = sample->size << 32 | sample->thread->index;
    else if (sample->stack)
        observed = observe_stack(grouper, sample, family);
    if (!observed && !(observed = pair_map_get(&grouper->seen, first, second)))
        pair_map_put(&grouper->seen, first, second, observed = first_observation(grouper, sample));
    if (G_UNLIKELY(observed->type != family && observed->type != sample->type) && grouper->grouping <= BY_TYPE)
        show_as(grouper, observed, family);
    if (observed->type == family && !grouper->query->type && !grouper->query->has_size &&
        grouper->grouping != BY_SIZE && grouper->grouping != BY_LABELS) {
        grouper->last.stack = sample->stack;
        grouper->last.thread = sample->thread;
        grouper->last.evidence = sample->evidence;
        grouper->last.type = typing_origin(sample) ? NULL : sample->type;
        grouper->last.observed = observed;
    }
    return observed;
}

const struct observed_type *grouper_observe(struct grouper *grouper, const struct sample *sample)
{
    bool is_like_last = sample->stack == grouper->last.stack && sample->thread == grouper->last.thread &&
                        sample->evidence == grouper->last.evidence &&
                        (sample->type == grouper->last.type || (sample->evidence && !grouper->last.type));
    return is_like_last ? grouper->last.observed : place(grouper, sample);
}

const struct observed_type *grouper_holder(struct grouper *grouper, const char *holder)
{
    struct observed_type *observed = pair_map_get(&grouper->observed_types, (uintptr_t)holder, 0);
    if (!observed) {
        g_autoptr(GString) key = g_string_new("holder");
        observed = g_new0(struct observed_type, 1);
        observed->group = keep(grouper, &(struct group){.file = ""}, holder, key);
        pair_map_put(&grouper->observed_types, (uintptr_t)holder, 0, observed);
    }
    return observed;
}

static bool may_hide_function(const struct sample *sample, const struct stack_match *match)
{
    return match->is_unreadable || (sample->flags & SAMPLE_STACK_TOO_DEEP) ||
           ((sample->flags & SAMPLE_STACK_BROKEN) && !stack_starts_in_runtime(sample->stack));
}

const struct observed_type *grouper_explain(struct grouper *grouper, const struct sample *sample,
                                            enum exclusion *exclusion)
{
    const struct stack_match *match = match_stack(grouper, sample);
    bool has_type = has_wanted_type(grouper, sample);
    uint64_t detail = 0;
    if (!is_asked_about(grouper, sample, match))
        return NULL;
    if (match->rule && has_type && match->has_function)
        *exclusion = EXCLUDED_BY_RULE, detail = (uintptr_t)match->rule;
    else if (!match->rule && has_type && may_hide_function(sample, match))
        *exclusion = EXCLUDED_CUT_STACK;
    else if (!match->rule && !sample->type && match->has_function)
        *exclusion = EXCLUDED_UNTYPED, detail = sample->size;
    else
        return NULL;
    struct observed_type *observed = pair_map_get(&grouper->exclusions, *exclusion, detail);
    if (!observed) {
        g_autoptr(GString) key = g_string_new("");
        g_string_printf(key, "excluded %d %" PRIu64, *exclusion, detail);
        observed = g_new0(struct observed_type, 1);
        observed->group =
            keep(grouper, &(struct group){.file = "", .size = sample->size}, match->rule ? match->rule : "", key);
        pair_map_put(&grouper->exclusions, *exclusion, detail, observed);
    }
    return observed;
}
