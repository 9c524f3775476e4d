#include "analysis/groups.h"

#include <inttypes.h>

#include "analysis/wording.h"

struct grouper {
    const struct query *query;
    enum grouping grouping;
    GHashTable *groups;       /* by a text that tells them apart */
    struct pair_map seen;     /* by what the grouping looks at in a sample */
    struct pair_map verdicts; /* of the filters, by stack and type */
    bool *wanted_threads;
};

static char wanted, unwanted;

static void free_group(void *group)
{
    g_free((char *)((struct group *)group)->name);
    g_free(group);
}

struct grouper *grouper_new(const struct query *query, enum grouping grouping)
{
    struct grouper *grouper = g_new(struct grouper, 1);
    *grouper =
        (struct grouper){query, grouping, .groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_group)};
    return grouper;
}

void grouper_free(struct grouper *grouper)
{
    g_hash_table_unref(grouper->groups);
    pair_map_clear(&grouper->seen, NULL);
    pair_map_clear(&grouper->verdicts, NULL);
    g_free(grouper->wanted_threads);
    g_free(grouper);
}

bool query_wants_thread(const struct query *query, const struct recorded_thread *thread)
{
    char id[16];
    g_snprintf(id, sizeof id, "%u", thread->tid);
    return !query->thread || strcmp(query->thread, id) == 0 || name_matches(query->thread, thread->name);
}

void grouper_start_capture(struct grouper *grouper, const struct capture *capture)
{
    pair_map_clear(&grouper->seen, NULL);
    grouper->wanted_threads = g_renew(bool, grouper->wanted_threads, capture->threads->len);
    EACH_POINTER (struct recorded_thread, thread, capture->threads)
        grouper->wanted_threads[thread->index] = query_wants_thread(grouper->query, thread);
}

static const char *type_of(const struct sample *sample)
{
    return sample->type ? sample->type : UNKNOWN_TYPE;
}

static bool passes_filters(const struct query *query, const struct sample *sample)
{
    if (query->type && !name_matches(query->type, type_of(sample)))
        return false;
    struct frame_cursor cursor = {sample->stack, 0};
    for (const struct source_frame *frame; query->function && (frame = frame_cursor_next(&cursor));)
        if (name_matches(query->function, frame->function))
            return true;
    return !query->function;
}

static bool is_wanted(struct grouper *grouper, const struct sample *sample)
{
    if (!grouper->query->type && !grouper->query->function)
        return grouper->wanted_threads[sample->thread->index];
    void *verdict = pair_map_get(&grouper->verdicts, (uintptr_t)sample->stack, (uintptr_t)sample->type);
    if (!verdict) {
        verdict = passes_filters(grouper->query, sample) ? &wanted : &unwanted;
        pair_map_put(&grouper->verdicts, (uintptr_t)sample->stack, (uintptr_t)sample->type, verdict);
    }
    return verdict == &wanted && grouper->wanted_threads[sample->thread->index];
}

/* Offsets change with every build, so unnamed code goes by its module and the nearest caller that has a name. */
static void name_across_builds(const struct source_frame *frame, struct frame_cursor cursor, GString *name)
{
    const char *plus = strrchr(frame->function, '+');
    g_string_printf(name, "[unnamed in %.*s]", plus ? (int)(plus - frame->function) : 1, plus ? frame->function : "?");
    while ((frame = frame_cursor_next(&cursor)) && frame->is_unnamed) {
    }
    if (frame)
        g_string_append_printf(name, " < %s", frame->function);
}

/* `detail` receives what tells groups of one name apart. */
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
    g_string_printf(detail, "%s:%u", frame->file, frame->line);
    if (grouper->grouping == BY_SITE_AND_TYPE)
        g_string_append_printf(detail, "\n%s", group->type = type_of(sample));
    while (grouper->grouping == BY_STACK && (frame = frame_cursor_next(&cursor))) {
        g_string_append_printf(name, " < %s", frame->function);
        g_string_append_printf(detail, ":%u", frame->line);
    }
}

static const struct group *find_or_add(struct grouper *grouper, const struct sample *sample)
{
    const struct recorded_thread *thread = sample->thread;
    struct group group = {.file = ""};
    g_autoptr(GString) name = g_string_new("");
    g_autoptr(GString) key = g_string_new("");
    switch (grouper->grouping) {
    case BY_TYPE:
        g_string_assign(name, type_of(sample));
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
    case BY_LABELS:
        g_string_printf(key, "%s\n%s\n%s\n%" PRIu64, group.type = type_of(sample), group.thread = thread->name,
                        group.process = thread->process->name, group.size = sample->size);
        break;
    default:
        describe_site(grouper, sample, &group, name, key);
    }
    g_string_append_printf(key, "\n%s", name->str);
    struct group *known = g_hash_table_lookup(grouper->groups, key->str);
    if (!known) {
        group.name = g_strdup(name->str);
        g_hash_table_insert(grouper->groups, g_strdup(key->str), known = g_memdup2(&group, sizeof group));
    }
    return known;
}

const struct group *grouper_place(struct grouper *grouper, const struct sample *sample)
{
    if (!is_wanted(grouper, sample))
        return NULL;
    uint64_t first = (uintptr_t)sample->stack;
    uint64_t second = (uintptr_t)sample->type;
    if (grouper->grouping == BY_TYPE)
        first = 0;
    else if (grouper->grouping == BY_SIZE)
        first = sample->size;
    else if (grouper->grouping == BY_THREAD || grouper->grouping == BY_PROCESS)
        first = sample->thread->index;
    else if (grouper->grouping == BY_LABELS && sample->size > UINT32_MAX)
        return find_or_add(grouper, sample);
    else if (grouper->grouping == BY_LABELS)
        first = sample->size << 32 | sample->thread->index;
    const struct group *group = pair_map_get(&grouper->seen, first, second);
    if (G_UNLIKELY(!group))
        pair_map_put(&grouper->seen, first, second, (void *)(group = find_or_add(grouper, sample)));
    return group;
}
