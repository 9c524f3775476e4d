#include "tool/replay/outer_frames.h"

#include "tool/replay/runtimes.h"

static const struct source_frame *frame_at(struct frame_cursor cursor)
{
    return frame_cursor_next(&cursor);
}

/* Whether frame `i` only leads to the program's code, given that all the frames outside it do. */
static bool continues_start_up(const struct frame_cursor *frames, uint32_t i)
{
    const char *name = frame_at(frames[i])->function;
    /* rustc generates a `main` that calls its runtime, and mingw has one that calls WinMain. */
    if (strcmp(name, "main") == 0 && !(location_is_on_windows(frames[i].node->location) && is_runtime_frame(frames[i])))
        return g_str_has_prefix(frame_at(frames[i - 1])->function, "std::rt::lang_start");
    return strcmp(name, "exit") != 0 && is_runtime_frame(frames[i]);
}

uint32_t frames_before_start_up(struct frame_cursor cursor)
{
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof cursor);
    for (; cursor.node; frame_cursor_next(&cursor))
        g_array_append_val(all, cursor);
    const struct frame_cursor *frames = (const void *)all->data;
    uint32_t count = all->len;
    if (count < 2)
        return count;
    /* A stripped program's entry point has no name, and without libc's debug file nor has a thread's. */
    bool is_entry = is_start_up_frame(frames[count - 1]) ||
                    (frame_at(frames[count - 1])->is_unnamed && is_runtime_frame(frames[count - 2]));
    if (!is_entry)
        return count;
    for (count--; count > 1 && continues_start_up(frames, count - 1);)
        count--;
    if (count > 1 || !is_runtime_frame(frames[0]))
        return count;
    /* The whole stack is the runtime's, so its frames are all that explains the allocation. */
    for (count = all->len - 1; count > 1 && is_start_up_frame(frames[count - 1]);)
        count--;
    return count;
}

bool stack_starts_in_runtime(const struct stack_node *stack)
{
    while (stack && stack->caller)
        stack = stack->caller;
    uint32_t count = 0;
    if (stack)
        location_frames(stack->location, &count);
    return stack && is_runtime_frame((struct frame_cursor){stack, count - 1});
}
