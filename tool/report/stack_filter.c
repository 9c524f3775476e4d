#include "tool/report/stack_filter.h"

#include "tool/capture/formatting.h"
#include "tool/report/suppressions.h"
#include "tool/symbols/demangle.h"
#include "tool/symbols/function_pattern.h"
#include "tool/types/program.h"

/* The lengths of x86-64's direct call, and of a call through the GOT. */
enum { DIRECT_CALL_SIZE = 5, GOT_CALL_SIZE = 6 };

struct stack_filter {
    const struct query *query;
    struct pair_map by_location, by_stack; /* of struct stack_match */
};

struct stack_filter *stack_filter_new(const struct query *query)
{
    return g_memdup2(&(struct stack_filter){.query = query}, sizeof(struct stack_filter));
}

void stack_filter_free(struct stack_filter *filter)
{
    pair_map_clear(&filter->by_location, g_free);
    pair_map_clear(&filter->by_stack, g_free);
    g_free(filter);
}

/* The function that was called from a return address, or NULL. If it ended in a tail call, as `return malloc(size)`
 * does, it has no frame, and only the call instruction shows that it ran. */
static const char *function_called_before(struct location *location)
{
    struct program *program = location_program(location);
    for (uint64_t size = DIRECT_CALL_SIZE; program && size <= GOT_CALL_SIZE; size++) {
        g_autoptr(GArray) code = g_array_new(FALSE, FALSE, sizeof(struct instruction));
        uint64_t end = program->parts.image_base + location->offset;
        program_decode(program, end - size, end, code);
        const struct instruction *call = (const void *)code->data;
        bool is_call = code->len == 1 && call->operation == OP_CALL && call->length == size;
        const char *symbol = is_call ? program_callee(program, call).symbol : "";
        if (symbol[0])
            return demangle_symbol(symbol);
    }
    return NULL;
}

static void match_frame(const struct query *query, const struct source_frame *frame, const char *module,
                        struct stack_match *match)
{
    match->has_function |= query->function && function_matches(query->function, frame);
    for (guint i = 0; !match->rule && query->ignored && i < query->ignored->len; i++)
        if (function_matches(query->ignored->pdata[i], frame))
            match->rule = query->ignored->pdata[i];
    for (guint i = 0; !match->rule && query->suppressions && i < query->suppressions->len; i++) {
        const char *pattern = query->suppressions->pdata[i];
        if (suppression_matches(pattern, module) || suppression_matches(pattern, frame->file) ||
            (!frame->is_unnamed && suppression_matches(pattern, frame->function)) ||
            (frame->alias && suppression_matches(pattern, frame->alias)))
            match->rule = pattern;
    }
}

static const struct stack_match *match_location(struct stack_filter *filter, struct location *location)
{
    struct stack_match *match = pair_map_get(&filter->by_location, (uintptr_t)location, 0);
    if (match)
        return match;
    pair_map_put(&filter->by_location, (uintptr_t)location, 0, match = g_new0(struct stack_match, 1));
    uint32_t count;
    const struct source_frame *frames = location_frames(location, &count);
    for (uint32_t i = 0; i < count; i++)
        match_frame(filter->query, &frames[i], location_module(location), match);
    const char *callee = function_called_before(location);
    if (callee)
        match_frame(filter->query, &(struct source_frame){.function = callee, .file = ""}, "", match);
    bool has_file = location_module(location)[0] == '/' || location_is_on_windows(location);
    match->is_unreadable = frames->is_unnamed && has_file && !location_program(location);
    return match;
}

static bool is_site(const char *wish, const struct source_frame *site)
{
    if (!site)
        return strcmp(wish, "unknown") == 0;
    size_t length = strlen(site->function);
    if (strncmp(wish, site->function, length) == 0 && (!wish[length] || wish[length] == ' ')) {
        if (!wish[length])
            return true;
        wish += length + 1;
    }
    g_autofree char *place = g_strdup_printf("%s:%u", site->file, site->line);
    return strcmp(wish, place) == 0 || strcmp(wish, short_path(place)) == 0;
}

const struct stack_match *stack_filter_match(struct stack_filter *filter, const struct stack_node *stack)
{
    struct stack_match *match = pair_map_get(&filter->by_stack, (uintptr_t)stack, 0);
    if (match)
        return match;
    pair_map_put(&filter->by_stack, (uintptr_t)stack, 0, match = g_new0(struct stack_match, 1));
    match->has_function = !filter->query->function;
    if (filter->query->site) {
        struct frame_cursor site = site_of(stack, &filter->query->folding);
        match->has_other_site = !is_site(filter->query->site, frame_cursor_next(&site));
    }
    for (; stack; stack = stack->caller) {
        const struct stack_match *part = match_location(filter, stack->location);
        match->has_function |= part->has_function;
        match->is_unreadable |= part->is_unreadable;
        match->rule = match->rule ? match->rule : part->rule;
    }
    return match;
}

bool stack_filter_has_seen(const struct stack_filter *filter, const char *pattern)
{
    PAIR_MAP_EACH (entry, &filter->by_location) {
        uint32_t count;
        const struct source_frame *frames = location_frames((struct location *)(uintptr_t)entry->first, &count);
        for (uint32_t i = 0; i < count; i++)
            if (function_matches(pattern, &frames[i]))
                return true;
    }
    return false;
}
