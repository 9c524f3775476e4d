#include "tool/report/call_tree.h"

#include "tool/replay/outer_frames.h"

/* Bounds the recursion over a tree. It is well above a backtrace of 1,024 frames plus their inlined frames. */
enum { MAX_TREE_DEPTH = 4096 };

struct tree_node *call_tree_new(void)
{
    struct tree_node *node = g_new0(struct tree_node, 1);
    node->children = g_ptr_array_new_with_free_func((GDestroyNotify)call_tree_free);
    return node;
}

void call_tree_free(struct tree_node *root)
{
    g_ptr_array_unref(root->children);
    g_free(root);
}

static struct tree_node *child_for(struct tree_node *parent, const struct source_frame *frame)
{
    EACH_POINTER (struct tree_node, child, parent->children)
        if (child->function == frame->function)
            return child;
    struct tree_node *added = call_tree_new();
    added->function = frame->function;
    added->file = frame->file;
    g_ptr_array_add(parent->children, added);
    return added;
}

void call_tree_add(struct tree_node *root, const struct row *row, enum metric metric, const struct query *query)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    EACH_POINTER (struct cell, cell, row->cells) {
        const struct tally *tally = &cell->metrics[metric];
        struct frame_cursor cursor = site_of(cell->stack, &query->folding);
        guint limit = query->hides_start_up ? MIN(frames_before_start_up(cursor), MAX_TREE_DEPTH) : MAX_TREE_DEPTH;
        g_ptr_array_set_size(frames, 0);
        for (const struct source_frame *frame; frames->len < limit && (frame = frame_cursor_next(&cursor));)
            g_ptr_array_add(frames, (void *)frame);
        struct tree_node *node = root;
        tally_merge(&node->tally, tally);
        for (guint i = frames->len; i-- > 0 && (!query->depth || frames->len - i <= query->depth);) {
            node = child_for(node, frames->pdata[query->inverts ? frames->len - 1 - i : i]);
            tally_merge(&node->tally, tally);
        }
        node->own_bytes += tally->bytes.estimate;
    }
}

static int compare_nodes(const void *first, const void *second, void *order)
{
    const struct tree_node *a = *(const struct tree_node *const *)first;
    const struct tree_node *b = *(const struct tree_node *const *)second;
    double excess =
        tally_amount(&a->tally, *(enum sort_order *)order) - tally_amount(&b->tally, *(enum sort_order *)order);
    return excess == 0 ? strcmp(a->function, b->function) : excess > 0 ? -1 : 1;
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_TREE_DEPTH */
void call_tree_sort(struct tree_node *root, enum sort_order order)
{
    g_ptr_array_sort_with_data(root->children, compare_nodes, &order);
    EACH_POINTER (struct tree_node, child, root->children)
        call_tree_sort(child, order);
}
