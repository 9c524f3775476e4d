/* Checks for programs that a recorded process started, and that have no image in the capture. */
#include "tool/report/diagnostics/checks.h"

static const struct unrecorded_launch *launch_at(const struct capture *capture, guint index)
{
    return &g_array_index(capture->unrecorded_launches, struct unrecorded_launch, index);
}

static bool has_loss(const struct capture *capture, bool are_pending)
{
    for (guint i = 0; i < capture->unrecorded_launches->len; i++)
        if (launch_at(capture, i)->is_pending == are_pending && launch_at(capture, i)->is_loss)
            return true;
    return false;
}

/* The heading and the distinct paths, or NULL if there is no such launch. */
static char *list_launches(const struct capture *capture, bool are_pending, const char *heading)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) list = g_string_new("");
    for (guint i = 0; i < capture->unrecorded_launches->len; i++) {
        const struct unrecorded_launch *launch = launch_at(capture, i);
        if (launch->is_pending != are_pending || !g_hash_table_add(seen, (void *)launch->path))
            continue;
        guint count = g_hash_table_size(seen);
        if (count <= DIAGNOSTICS_MAX_LISTED + 1)
            g_string_append_printf(list, "%s%s", list->len ? ", " : "",
                                   count <= DIAGNOSTICS_MAX_LISTED ? launch->path : "and others");
    }
    return g_hash_table_size(seen) > 0 ? g_strconcat(heading, ": ", list->str, NULL) : NULL;
}

static char *check_lost_launches(const struct diagnostics_input *input)
{
    if (!has_loss(input->capture, false))
        return NULL;
    return list_launches(input->capture, false,
                         "started by exec but not recorded (static, setuid, not linked with libspall-alloc, run as "
                         "another user, or started without the profiler's environment variables)");
}

static char *check_unfollowed_launches(const struct diagnostics_input *input)
{
    if (has_loss(input->capture, false))
        return NULL;
    return list_launches(input->capture, false, "started but not recorded (`spall-alloc run` follows every child)");
}

#define PENDING_HEADING "only just started, and either still loading or not recorded"

/* A pending launch gets a warning only if no other warning has put every figure in doubt. */
static bool pending_is_loss(const struct diagnostics_input *input)
{
    return input->so_far->affected != ALL_FIGURES && has_loss(input->capture, true);
}

/* This must run first, because check_pending_as_loss changes the answer of pending_is_loss. */
static char *check_pending_as_note(const struct diagnostics_input *input)
{
    return pending_is_loss(input) ? NULL : list_launches(input->capture, true, PENDING_HEADING);
}

static char *check_pending_as_loss(const struct diagnostics_input *input)
{
    return pending_is_loss(input) ? list_launches(input->capture, true, PENDING_HEADING) : NULL;
}

const struct diagnostics_check diagnostics_launch_checks[] = {
    {DIAGNOSTICS_LOSS, .for_capture = check_lost_launches},
    {DIAGNOSTICS_HEAP_NOTE, .for_capture = check_unfollowed_launches},
    {DIAGNOSTICS_NOTE, .for_capture = check_pending_as_note},
    {DIAGNOSTICS_LOSS, .for_capture = check_pending_as_loss},
    {0},
};
