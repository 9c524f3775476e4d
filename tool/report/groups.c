#include "tool/report/groups.h"

#include <inttypes.h>

#include "os/compiler.h"
#include "tool/replay/typing.h"
#include "tool/report/group_names.h"

struct seen_stack {
    const char *family;
    struct observed_type *observed;
};

struct grouper {
    const struct query *query;
    enum grouping grouping;
    struct sample_filter filter;
    GHashTable *groups;             /* by a key that identifies the group */
    struct pair_map seen;           /* observed types, by the sample fields that the grouping uses */
    struct pair_map observed_types; /* by group, and the origin or name of the type */
    struct pair_map exclusions;     /* observed types, by exclusion and its rule or size */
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
    sample_filter_init(&grouper->filter, query);
    grouper->seen_stacks = g_array_new(FALSE, TRUE, sizeof(struct seen_stack));
    return grouper;
}

void grouper_free(struct grouper *grouper)
{
    g_hash_table_unref(grouper->groups);
    pair_map_clear(&grouper->seen, NULL);
    pair_map_clear(&grouper->observed_types, g_free);
    pair_map_clear(&grouper->exclusions, g_free);
    sample_filter_clear(&grouper->filter);
    g_array_unref(grouper->seen_stacks);
    pair_map_clear(&grouper->groups_by_site, NULL);
    g_free(grouper);
}

void grouper_start_capture(struct grouper *grouper, const struct capture *capture)
{
    pair_map_clear(&grouper->seen, NULL);
    grouper->last.thread = NULL;
    sample_filter_start_capture(&grouper->filter, capture);
}

const struct sample_filter *grouper_filter(const struct grouper *grouper)
{
    return &grouper->filter;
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
    struct group group = {.file = ""};
    g_autoptr(GString) name = g_string_new("");
    g_autoptr(GString) key = g_string_new("");
    group_describe(&group, grouper->query, grouper->grouping, sample, name, key);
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
    if (!sample_filter_passes(&grouper->filter, sample))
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

const struct observed_type *grouper_explain(struct grouper *grouper, const struct sample *sample,
                                            enum exclusion *exclusion)
{
    const char *rule;
    if (!sample_filter_explain(&grouper->filter, sample, exclusion, &rule))
        return NULL;
    uint64_t detail = *exclusion == EXCLUDED_UNTYPED ? sample->size : (uintptr_t)rule;
    struct observed_type *observed = pair_map_get(&grouper->exclusions, *exclusion, detail);
    if (!observed) {
        g_autoptr(GString) key = g_string_new("");
        g_string_printf(key, "excluded %d %" PRIu64, *exclusion, detail);
        observed = g_new0(struct observed_type, 1);
        observed->group = keep(grouper, &(struct group){.file = "", .size = sample->size}, rule ? rule : "", key);
        pair_map_put(&grouper->exclusions, *exclusion, detail, observed);
    }
    return observed;
}
