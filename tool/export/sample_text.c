#include "tool/export/sample_text.h"

#include "os/compiler.h"
#include "tool/capture/formatting.h"
#include "tool/replay/sites.h"

#define TYPED_NAME "alloc "
#define UNTYPED_NAME "alloc in "
#define SIZE_KEY "size="
#define TYPE_KEY "; type="
#define WEIGHT_KEY "; weight="
#define TASK_KEY "; task=0x"
#define SITE_KEY "; site="
#define STACK_KEY "; stack="

enum { CACHED_STACKS = 1 << 14, WEIGHT_CACHE_BITS = 10 };

struct stack_text {
    const struct stack_node *stack;
    struct text function; /* of the site */
    GString *args;        /* "; site=...; stack=..." */
    size_t site_end, wanted;
};

/* Both stop at 255. `args` is 0 until the stack has been described. */
struct stack_lengths {
    uint8_t function, args;
};

struct weight_text {
    double weight;
    uint8_t length;
    char text[MAX_WEIGHT_LENGTH + 1];
};

/* Most samples come from a few stacks and have one of a few weights, so their texts are cached. */
struct sample_texts {
    GString *name, *args;
    GArray *lengths; /* by stack_index */
    struct weight_text weights[1 << WEIGHT_CACHE_BITS];
    struct stack_text stacks[CACHED_STACKS];
};

struct sample_texts *sample_texts_new(void)
{
    struct sample_texts *texts = g_new0(struct sample_texts, 1);
    texts->name = g_string_new("");
    texts->args = g_string_new("");
    texts->lengths = g_array_new(FALSE, TRUE, sizeof(struct stack_lengths));
    return texts;
}

void sample_texts_free(struct sample_texts *texts)
{
    for (size_t i = 0; i < CACHED_STACKS; i++)
        if (texts->stacks[i].args)
            g_string_free(texts->stacks[i].args, TRUE);
    g_string_free(texts->name, TRUE);
    g_string_free(texts->args, TRUE);
    g_array_unref(texts->lengths);
    g_free(texts);
}

static struct text text_in(const GString *string)
{
    return (struct text){string->str, string->len};
}

/* g_string_append_len is several times slower. This leaves the string without a terminator. */
static OS_ALWAYS_INLINE void append(GString *string, struct text text)
{
    size_t at = string->len;
    if (G_UNLIKELY(at + text.length >= string->allocated_len))
        g_string_set_size(string, at + text.length);
    memcpy(string->str + at, text.data, text.length);
    string->len = at + text.length;
}

static OS_ALWAYS_INLINE uint32_t count_digits(uint64_t number, unsigned base)
{
    uint32_t count = 1;
    while (number /= base)
        count++;
    return count;
}

static OS_ALWAYS_INLINE void append_number(GString *string, uint64_t number, unsigned base)
{
    char digits[20];
    size_t start = sizeof digits;
    do
        digits[--start] = "0123456789abcdef"[number % base];
    while (number /= base);
    append(string, (struct text){digits + start, sizeof digits - start});
}

static uint32_t stack_index(const struct stack_node *stack)
{
    return stack ? stack->id + 1 : 0;
}

static OS_NOINLINE void fill(struct stack_text *cached, const struct stack_node *stack, size_t wanted)
{
    struct frame_cursor cursor = {stack, 0};
    const struct source_frame *frame = frame_cursor_next(&cursor);
    while (frame && cursor.node && g_str_has_prefix(frame->function, "operator new"))
        frame = frame_cursor_next(&cursor);
    const struct source_frame *site = frame_cursor_next((struct frame_cursor[]){first_user_frame(stack)});
    struct text function = text_of(site ? site->function : "unknown");
    GString *args = cached->args ? cached->args : g_string_new("");
    args->len = 0;
    append(args, text_of(SITE_KEY));
    append(args, function);
    if (site && site->line) {
        append(args, text_of(" ("));
        append(args, text_of(short_path(site->file)));
        append(args, text_of(":"));
        append_number(args, site->line, 10);
        append(args, text_of(")"));
    }
    *cached = (struct stack_text){stack, function, args, args->len, wanted};
    append(args, text_of(STACK_KEY));
    size_t limit = args->len + wanted;
    append(args, frame ? text_of(frame->function) : function);
    while (args->len <= limit && (frame = frame_cursor_next(&cursor))) {
        append(args, text_of(" < "));
        append(args, text_of(frame->function));
    }
}

static inline const struct stack_text *describe(struct sample_texts *texts, const struct stack_node *stack,
                                                size_t wanted)
{
    struct stack_text *cached = &texts->stacks[stack_index(stack) % CACHED_STACKS];
    if (G_UNLIKELY(!cached->args || cached->stack != stack || cached->wanted < wanted))
        fill(cached, stack, wanted);
    return cached;
}

static inline struct text describe_weight(struct sample_texts *texts, double weight)
{
    if (weight == 1)
        return text_of("1");
    uint64_t bits;
    memcpy(&bits, &weight, sizeof bits);
    struct weight_text *cached = &texts->weights[bits * UINT64_C(0x9e3779b97f4a7c15) >> (64 - WEIGHT_CACHE_BITS)];
    if (G_UNLIKELY(cached->weight != weight)) {
        cached->weight = weight;
        cached->length = (uint8_t)strlen(g_ascii_formatd(cached->text, sizeof cached->text, "%.6g", weight));
    }
    return (struct text){cached->text, cached->length};
}

struct text sample_name(struct sample_texts *texts, const struct sample *sample)
{
    texts->name->len = 0;
    if (sample->type) {
        append(texts->name, text_of(TYPED_NAME));
        append(texts->name, text_of(sample->type));
    } else {
        append(texts->name, text_of(UNTYPED_NAME));
        append(texts->name, describe(texts, sample->stack, 0)->function);
    }
    return text_in(texts->name);
}

struct text sample_site(struct sample_texts *texts, const struct sample *sample)
{
    const struct stack_text *cached = describe(texts, sample->stack, 0);
    return (struct text){cached->args->str + strlen(SITE_KEY), cached->site_end - strlen(SITE_KEY)};
}

struct text sample_stack(struct sample_texts *texts, const struct sample *sample, size_t wanted)
{
    const struct stack_text *cached = describe(texts, sample->stack, wanted);
    size_t start = cached->site_end + strlen(STACK_KEY);
    return (struct text){cached->args->str + start, cached->args->len - start};
}

struct text sample_args(struct sample_texts *texts, const struct sample *sample, double weight, size_t wanted)
{
    GString *args = texts->args;
    args->len = 0;
    append(args, text_of(SIZE_KEY));
    append_number(args, sample->size, 10);
    append(args, text_of(TYPE_KEY));
    append(args, sample->type ? text_of(sample->type) : text_of(UNKNOWN_TYPE));
    append(args, text_of(WEIGHT_KEY));
    append(args, describe_weight(texts, weight));
    if (sample->task) {
        append(args, text_of(TASK_KEY));
        append_number(args, sample->task, 16);
    }
    append(args, text_in(describe(texts, sample->stack, wanted)->args));
    return text_in(args);
}

static inline struct stack_lengths lengths_of_stack(struct sample_texts *texts, const struct stack_node *stack)
{
    uint32_t index = stack_index(stack);
    if (G_UNLIKELY(index >= texts->lengths->len))
        g_array_set_size(texts->lengths, 2 * index + 1);
    struct stack_lengths *lengths = &g_array_index(texts->lengths, struct stack_lengths, index);
    if (G_UNLIKELY(lengths->args == 0)) {
        const struct stack_text *text = describe(texts, stack, UINT8_MAX);
        *lengths = (struct stack_lengths){(uint8_t)MIN(text->function.length, UINT8_MAX),
                                          (uint8_t)MIN(text->args->len, UINT8_MAX)};
    }
    return *lengths;
}

struct sample_lengths sample_lengths(struct sample_texts *texts, const struct sample *sample)
{
    struct stack_lengths stack = lengths_of_stack(texts, sample->stack);
    size_t type = sample->type ? strlen(sample->type) : strlen(UNKNOWN_TYPE);
    size_t name = sample->type ? strlen(TYPED_NAME) + type : strlen(UNTYPED_NAME) + stack.function;
    size_t args = strlen(SIZE_KEY TYPE_KEY WEIGHT_KEY) + type + stack.args;
    if (args < UINT8_MAX)
        args += count_digits(sample->size, 10) + (sample->task ? strlen(TASK_KEY) + count_digits(sample->task, 16) : 0);
    return (struct sample_lengths){(uint32_t)name, (uint32_t)args,
                                   (uint32_t)describe_weight(texts, sample->weight).length};
}
