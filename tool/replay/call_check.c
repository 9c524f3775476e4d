/* Checks a thread's open calls against each sample's backtrace, which is recorded independently. If the backtrace lacks
 * a call, then either the call had ended unseen, or the compiler merged its code with another function's, and the debug
 * information names only that one. How the call ends tells which. */
#include "tool/replay/replay_state.h"

enum { MAX_CHECKED_SPANS = 63 };
/* A larger table would miss the processor's cache, which costs more than checking again. */
enum { MAX_CHECKED_STACKS = 1 << 12 };

/* A function's own identifier, without its scopes, template arguments, parameters or the suffix of a clone. */
static struct text bare_name(const char *name)
{
    struct text last = {name, 0};
    int depth = 0;
    for (const char *at = name; *at && (depth > 0 || *at != '.');) {
        size_t length = 0;
        while (g_ascii_isalnum(at[length]) || at[length] == '_' || (at[length] & 0x80))
            length++;
        bool is_qualifier = last.length > 0 && at[-1] == ' ' && at[-2] == ')';
        if (length > 0 && depth == 0 && !is_qualifier)
            last = (struct text){at, length};
        if (length == strlen("operator") && depth == 0 && g_str_has_prefix(at, "operator"))
            break;
        depth += length ? 0 : strchr("<([{", *at) ? 1 : strchr(">)]}", *at) ? -1 : 0;
        at += MAX(length, 1);
    }
    return last;
}

static bool holds_word(const char *name, struct text word)
{
    const char *end = name + strlen(name);
    for (const char *at = name; word.length && (at = memmem(at, (size_t)(end - at), word.data, word.length)); at++)
        if ((at == name || !(g_ascii_isalnum(at[-1]) || at[-1] == '_')) &&
            !(g_ascii_isalnum(at[word.length]) || at[word.length] == '_'))
            return true;
    return word.length == 0;
}

/* DWARF and the symbol table may spell one function differently, so its identifier is enough. */
static bool may_be_named(const struct label *label, const struct source_frame *frame)
{
    return holds_word(label->name.data, bare_name(frame->function)) ||
           holds_word(frame->function, bare_name(label->name.data));
}

/* Only code that has calls traced in it, `caller`'s or the label's own, can have the label's function inlined. */
static bool may_be_in(const struct label *label, const struct label *caller, const struct stack_node *stack)
{
    if (location_frames(label->location, NULL)->is_unnamed)
        return true;
    for (const struct stack_node *node = stack; node; node = node->caller) {
        uint32_t count;
        const struct source_frame *frames = location_frames(node->location, &count);
        const struct known_binary *binary = node->location->binary;
        bool is_traced = binary == label->location->binary || binary == caller->location->binary;
        /* Clang gives merged code no line, but a signature is still known. The entry point never has either. */
        bool has_debug_info = frames[count - 1].line > 0 || frames[count - 1].signature != SIGNATURE_UNKNOWN;
        if (is_traced && !has_debug_info && node->caller)
            return true;
        for (uint32_t i = 0; i < count; i++)
            if (may_be_named(label, &frames[i]))
                return true;
    }
    return false;
}

/* Finds the function from `cursor` outwards, and moves past it. Other binaries are not read. */
static bool find_exactly(const struct label *label, struct frame_cursor *cursor)
{
    for (struct frame_cursor at = *cursor; at.node;) {
        if (at.node->location->binary != label->location->binary) {
            at = (struct frame_cursor){at.node->caller, 0};
        } else if (frame_cursor_next(&at)->function == label->name.data) {
            *cursor = at;
            return true;
        }
    }
    return false;
}

/* Returns a bit for each of the `count` innermost spans that is absent, the innermost's lowest. */
static uintptr_t find_absent_calls(const struct thread_replay *replay, uint32_t count, const struct stack_node *stack)
{
    uintptr_t absent = 0;
    struct frame_cursor cursor = {stack, 0};
    for (uint32_t i = 0; i < count; i++) {
        const struct open_entry *entry = &replay->open[replay->depth - 1 - i];
        const struct label *label = entry->span.label;
        const struct label *caller = entry > replay->open ? entry[-1].span.label : NULL;
        if (label->location && !find_exactly(label, &cursor) &&
            !may_be_in(label, caller && caller->location ? caller : label, stack))
            absent |= (uintptr_t)1 << i;
    }
    return absent;
}

void replay_check_calls(struct thread_replay *replay, const struct sample *sample)
{
    if (!sample->stack || (sample->flags & (SAMPLE_STACK_TOO_DEEP | SAMPLE_STACK_BROKEN | SAMPLE_CARRIED)))
        return;
    /* A patched function is never inlined, and stays open after a tail call has taken its frame. */
    if (replay->shared->process->file.header.conditions & CONDITION_HAS_PATCHES)
        return;
    /* A hidden span may be the base of a fiber, below which the calls are on another stack. */
    struct open_entry *top = &replay->open[replay->depth - 1];
    uint64_t hash = 0;
    uint32_t count = 0;
    for (; count < MIN(replay->depth, MAX_CHECKED_SPANS) && (top - count)->span.label; count++)
        hash = (hash << 7 | hash >> 57) + (uintptr_t)(top - count)->span.label->location + 1;
    struct pair_map *checked = &replay->shared->checked_stacks;
    uintptr_t result = (uintptr_t)pair_map_get(checked, (uintptr_t)sample->stack, hash);
    if (G_UNLIKELY(!result)) {
        result = find_absent_calls(replay, count, sample->stack) << 1 | 1;
        if (checked->count == MAX_CHECKED_STACKS)
            pair_map_clear(checked, NULL);
        pair_map_put(checked, (uintptr_t)sample->stack, hash, (void *)result);
    }
    for (uint32_t i = 0; i < count && result >> (i + 1); i++)
        (top - i)->is_doubted |= result >> (i + 1) & 1;
}

void replay_judge_call(struct thread_replay *replay, const struct label *label, enum span_end how)
{
    /* A call that returns, or is left together with its callee, was still running, so the backtrace was at fault. */
    bool was_running = how == SPAN_RETURNED || replay->last_abandoned_ns == replay->now_ns;
    struct capture *capture = replay->shared->process->capture;
    GPtrArray *names = was_running ? capture->merged_names : capture->overlong_names;
    if (label && label->location && !g_ptr_array_find(names, label->name.data, NULL))
        g_ptr_array_add(names, (void *)label->name.data);
}
