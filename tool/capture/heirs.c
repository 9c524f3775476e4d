#include "tool/capture/heirs.h"

#include "tool/capture/clock_map.h"

/* Far less than a fork takes, and more than the error of converting ticks. */
#define FORK_SLACK_NS 100
/* A parent that ends this soon after a fork was only waiting for its turn to exit. */
#define AT_ONCE_NS 100000000
/* A parent that runs beside its child for this long, and for this many times what the child has left, has stayed. The
 * two are shutting down together. */
#define STAY_NS 1000000000
#define STAY_RATIO 10

static guint hash_identity(const void *key)
{
    const struct fork_note *note = key;
    return (guint)note->parent_start_ns ^ note->parent_pid;
}

static gboolean is_same_identity(const void *first, const void *second)
{
    const struct fork_note *a = first, *b = second;
    return a->parent_start_ns == b->parent_start_ns && a->parent_pid == b->parent_pid;
}

static void link_to_parent(struct process *child, struct process *parent)
{
    struct clock_segment recent = {0};
    uint64_t ticks = child->ancestry.note.parent_ticks;
    uint64_t last_ns = ticks ? capture_time(parent->capture, clock_map_ns(parent->clock, &recent, ticks)) : 0;
    child->ancestry.parent = parent;
    child->ancestry.fork_ns = MAX(last_ns, parent->start_ns) + FORK_SLACK_NS;
    /* A parent that was killed may have been idle for long. Its children know better how long it ran. */
    if (parent->ending == ENDING_UNKNOWN && child->file.header.ended_before_parent)
        parent->ancestry.own_end_ns = MAX(parent->ancestry.own_end_ns, child->end_ns);
    /* So may a child that was killed. If its parent exited at once, it was most likely a daemon. */
    if (child->ending == ENDING_UNKNOWN && parent->ending == ENDING_EXIT && child->end_ns <= parent->end_ns &&
        parent->end_ns < child->start_ns + AT_ONCE_NS) {
        child->ancestry.own_end_ns = parent->end_ns + 1;
        child->ancestry.skips_freed_blocks = true;
    }
}

static void find_parents(struct capture *capture)
{
    g_autoptr(GHashTable) earlier = g_hash_table_new_full(hash_identity, is_same_identity, g_free, NULL);
    EACH_POINTER (struct process, process, capture->processes) {
        bool is_running = (process->ending == ENDING_RUNNING || process->ending == ENDING_SNAPSHOT) &&
                          !process->file.header.stop_reason;
        process->ancestry.own_end_ns = is_running ? UINT64_MAX : process->end_ns;
        struct process *parent = g_hash_table_lookup(earlier, &process->ancestry.note);
        if (parent && process->ancestry.note.parent_pid)
            link_to_parent(process, parent);
        struct fork_note identity = {.parent_start_ns = process->file.header.start.ns, .parent_pid = process->pid};
        g_hash_table_insert(earlier, g_memdup2(&identity, sizeof identity), process);
    }
}

static bool shuts_down_with_parent(const struct process *child, const struct process *parent)
{
    uint64_t parent_end_ns = parent->ancestry.own_end_ns;
    uint64_t together_ns = parent_end_ns - MIN(child->start_ns, parent_end_ns);
    return together_ns >= STAY_NS && child->ancestry.last_end_ns - parent_end_ns <= together_ns / STAY_RATIO;
}

/* The one that lasts longest comes first. Of those that still run, that is taken to be the youngest. */
static int compare_heirs(const void *first, const void *second)
{
    const struct process *a = *(const struct process *const *)first;
    const struct process *b = *(const struct process *const *)second;
    if (a->ancestry.last_end_ns != b->ancestry.last_end_ns)
        return a->ancestry.last_end_ns > b->ancestry.last_end_ns ? -1 : 1;
    return (a->index < b->index) - (a->index > b->index);
}

static void sum_up_heirs(struct process *process)
{
    struct ancestry *ancestry = &process->ancestry;
    ancestry->last_end_ns = ancestry->own_end_ns;
    ancestry->skips_freed_blocks |= process->ending == ENDING_EXEC;
    if (!ancestry->heirs)
        return;
    g_ptr_array_sort(ancestry->heirs, compare_heirs);
    const struct process *longest = ancestry->heirs->pdata[0];
    ancestry->last_end_ns = longest->ancestry.last_end_ns;
    ancestry->skips_freed_blocks = longest->ancestry.skips_freed_blocks;
    ancestry->leaves_at_once = ancestry->own_end_ns < longest->start_ns + AT_ONCE_NS;
}

void heirs_trace(struct capture *capture)
{
    find_parents(capture);
    /* Children first: after a double fork, the first child is an heir only because its own child is. */
    for (guint i = capture->processes->len; i-- > 0;) {
        struct process *process = capture->processes->pdata[i];
        struct process *parent = process->ancestry.parent;
        sum_up_heirs(process);
        process->ancestry.is_heir =
            parent && process->ancestry.last_end_ns > parent->ancestry.own_end_ns && !parent->file.header.stop_reason;
        if (!process->ancestry.is_heir)
            continue;
        process->ancestry.skips_freed_blocks |= shuts_down_with_parent(process, parent);
        if (!parent->ancestry.heirs)
            parent->ancestry.heirs = g_ptr_array_new();
        g_ptr_array_add(parent->ancestry.heirs, process);
    }
}

const struct process *heirs_find(const struct process *process, uint64_t from_ns, uint64_t freed_ns)
{
    if (!process->ancestry.heirs)
        return NULL;
    EACH_POINTER (struct process, heir, process->ancestry.heirs) {
        bool skips = heir->ancestry.skips_freed_blocks && freed_ns != UINT64_MAX;
        if (from_ns <= heir->ancestry.fork_ns && heir->ancestry.fork_ns < freed_ns && !skips)
            return heir;
    }
    return NULL;
}
