#include "tool/export/sample_text.h"

#include <inttypes.h>

#include "tool/capture/formatting.h"
#include "tool/replay/sites.h"

enum { CACHE_SIZE = 4096 };

/* Successive samples mostly come from a few stacks. */
struct cached {
    const struct stack_node *stack;
    GString *function, *site, *callers;
    size_t wanted;
};

struct sample_texts {
    GString *name, *args;
    struct cached cache[CACHE_SIZE];
};

struct sample_texts *sample_texts_new(void)
{
    struct sample_texts *texts = g_new0(struct sample_texts, 1);
    texts->name = g_string_new("");
    texts->args = g_string_new("");
    return texts;
}

static void forget(struct cached *cached)
{
    if (!cached->site)
        return;
    g_string_free(cached->function, TRUE);
    g_string_free(cached->site, TRUE);
    g_string_free(cached->callers, TRUE);
}

void sample_texts_free(struct sample_texts *texts)
{
    for (size_t i = 0; i < CACHE_SIZE; i++)
        forget(&texts->cache[i]);
    g_string_free(texts->name, TRUE);
    g_string_free(texts->args, TRUE);
    g_free(texts);
}

static struct text text_in(const GString *string)
{
    return (struct text){string->str, string->len};
}

static const struct cached *describe(struct sample_texts *texts, const struct stack_node *stack, size_t wanted)
{
    struct cached *cached = &texts->cache[stack ? stack->id % CACHE_SIZE : 0];
    if (cached->site && cached->stack == stack && cached->wanted >= wanted)
        return cached;
    forget(cached);
    struct frame_cursor cursor = {stack, 0};
    const struct source_frame *frame = frame_cursor_next(&cursor);
    while (frame && cursor.node && g_str_has_prefix(frame->function, "operator new"))
        frame = frame_cursor_next(&cursor);
    const struct source_frame *site = frame_cursor_next((struct frame_cursor[]){first_user_frame(stack)});
    const char *function = site ? site->function : "unknown";
    *cached = (struct cached){stack, g_string_new(function), g_string_new(function),
                              g_string_new(frame ? frame->function : function), wanted};
    if (site && site->line)
        g_string_append_printf(cached->site, " (%s:%u)", short_path(site->file), site->line);
    while (cached->callers->len <= wanted && (frame = frame_cursor_next(&cursor)))
        g_string_append(g_string_append(cached->callers, " < "), frame->function);
    return cached;
}

struct text sample_name(struct sample_texts *texts, const struct sample *sample)
{
    g_string_assign(texts->name, sample->type ? "alloc " : "alloc in ");
    g_string_append(texts->name, sample->type ? sample->type : describe(texts, sample->stack, 0)->function->str);
    return text_in(texts->name);
}

struct text sample_site(struct sample_texts *texts, const struct sample *sample)
{
    return text_in(describe(texts, sample->stack, 0)->site);
}

struct text sample_stack(struct sample_texts *texts, const struct sample *sample, size_t wanted)
{
    return text_in(describe(texts, sample->stack, wanted)->callers);
}

const char *sample_args(struct sample_texts *texts, const struct sample *sample, size_t wanted,
                        size_t lengths[ARGS_DETAILS])
{
    const struct cached *cached = describe(texts, sample->stack, wanted);
    char numbers[G_ASCII_DTOSTR_BUF_SIZE];
    g_snprintf(numbers, sizeof numbers, "size=%" PRIu64 "; type=", sample->size);
    GString *args = g_string_append(g_string_assign(texts->args, numbers), sample->type ? sample->type : UNKNOWN_TYPE);
    g_string_append(args, "; weight=");
    g_string_append(args, sample->weight == 1 ? "1" : g_ascii_formatd(numbers, sizeof numbers, "%.6g", sample->weight));
    if (sample->task)
        g_string_append_printf(args, "; task=0x%" PRIx64, sample->task);
    lengths[WITH_FIGURES] = args->len;
    lengths[WITH_SITE] = g_string_append(g_string_append(args, "; site="), cached->site->str)->len;
    lengths[WITH_STACK] = g_string_append(g_string_append(args, "; stack="), cached->callers->str)->len;
    return args->str;
}
