#include "tool/report/group_names.h"

#include <inttypes.h>

#include "tool/capture/formatting.h"
#include "tool/replay/outer_frames.h"
#include "tool/replay/typing.h"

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

static void describe_stack(const struct query *query, enum grouping grouping, struct group *group, GString *name,
                           GString *detail)
{
    uint64_t limit = query->hides_start_up ? frames_before_start_up(group->site) : UINT32_MAX;
    limit = query->depth ? MIN(limit, query->depth) : limit;
    group->has_chosen_depth = query->has_depth;
    g_string_assign(detail, grouping == BY_STACK ? group->file : short_path(group->file));
    g_string_truncate(name, 0);
    struct frame_cursor cursor = group->site;
    for (const struct source_frame *frame; group->frame_count < limit && (frame = frame_cursor_next(&cursor));) {
        g_string_append(name, group->frame_count++ ? " < " : "");
        if (grouping == BY_STACK)
            g_string_append_printf(detail, ":%u", frame->line);
        if (grouping == BY_FUNCTION_STACK && frame->is_unnamed)
            append_unnamed(name, frame);
        else
            g_string_append(name, frame->function);
    }
}

static void describe_site(const struct query *query, enum grouping grouping, const struct sample *sample,
                          struct group *group, GString *name, GString *detail)
{
    struct frame_cursor cursor = group->site = site_of(sample->stack, &query->folding);
    const struct source_frame *frame = frame_cursor_next(&cursor);
    g_string_assign(name, frame ? frame->function : "unknown");
    if (!frame)
        return;
    group->file = frame->file;
    group->line = frame->line;
    if (grouping == BY_FUNCTION) {
        g_string_assign(detail, short_path(frame->file));
        if (frame->is_unnamed)
            name_across_builds(frame, cursor, name);
        return;
    }
    if (grouping == BY_STACK || grouping == BY_FUNCTION_STACK) {
        describe_stack(query, grouping, group, name, detail);
        return;
    }
    g_string_printf(detail, "%s:%u", frame->file, frame->line);
    if (grouping == BY_SITE_AND_TYPE)
        g_string_append_printf(detail, "\n%s", group->type = sample->type ? typing_family(sample) : UNKNOWN_TYPE);
}

void group_describe(struct group *group, const struct query *query, enum grouping grouping, const struct sample *sample,
                    GString *name, GString *detail)
{
    const struct recorded_thread *thread = sample->thread;
    switch (grouping) {
    case BY_TYPE:
        g_string_assign(name, sample->type ? typing_family(sample) : UNKNOWN_TYPE);
        if (typing_origin(sample))
            g_string_printf(detail, "%p", (const void *)typing_origin(sample));
        break;
    case BY_SIZE:
        g_string_printf(name, "%" PRIu64, group->size = sample->size);
        break;
    case BY_THREAD:
        g_string_printf(name, "%s (%u)", group->thread = thread->name, thread->tid);
        g_string_printf(detail, "%p", (const void *)thread->process);
        break;
    case BY_PROCESS:
        g_string_printf(name, "%s (%u)", group->process = thread->process->name, thread->process->pid);
        g_string_printf(detail, "%p", (const void *)thread->process);
        break;
    case BY_HOLDER:
        break;
    case BY_LABELS:
        g_string_printf(detail, "%s\n%s\n%s\n%" PRIu64, group->type = sample->type ? sample->type : UNKNOWN_TYPE,
                        group->thread = thread->name, group->process = thread->process->name,
                        group->size = sample->size);
        break;
    default:
        describe_site(query, grouping, sample, group, name, detail);
    }
}
