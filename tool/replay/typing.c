#include "tool/replay/typing.h"

#include <inttypes.h>

#include "format/checksum.h"
#include "settings/patterns.h"
#include "tool/capture/formatting.h"
#include "tool/replay/sites.h"
#include "tool/types/inference.h"
#include "tool/types/inputs.h"
#include "tool/types/known_types.h"

/* Past this many distinct names such as Node[12], arrays of further lengths are named Node[]. */
enum { MAX_ARRAY_NAMES = 1 << 16 };

/* If more bytes than this precede an object, the block is more likely an arena's. */
enum { MAX_PREFIX = 64 };

/* Past this many results for one binary, an unknown type is not kept: inferring it again costs less. */
enum { MAX_KEPT_UNKNOWN = 1 << 14 };

static const struct known_type unknown_type;

struct frames {
    struct stack_reader reader;                      /* first, so that its callback can find the rest */
    struct location *locations[MAX_INFERENCE_DEPTH]; /* NULL past the end of the stack */
    uint64_t hashes[MAX_INFERENCE_DEPTH];            /* hashes[i] covers frames 0 to i */
    unsigned deepest;
    bool lacks_binary;
};

static struct stack_frame frame_at(struct stack_reader *reader, unsigned depth)
{
    struct frames *frames = (struct frames *)reader;
    struct location *location = frames->locations[depth];
    struct program *program = location ? location_program(location) : NULL;
    frames->deepest = MAX(frames->deepest, depth);
    frames->lacks_binary |= location && !program;
    if (!program)
        return (struct stack_frame){0};
    return (struct stack_frame){program, program->parts.image_base + location->offset, program->is_libc};
}

/* `old` is a saved result for these frames, which was inferred with less; or NULL. */
static const struct known_type *infer(struct frames *frames, struct known_type *old)
{
    frames->deepest = 0;
    frames->lacks_binary = false;
    struct known_type fresh = {.inferred = infer_type(&frames->reader), .is_current = true};
    GHashTable *table = location_known_types(frames->locations[0]);
    if (!fresh.inferred.name && !old && g_hash_table_size(table) >= MAX_KEPT_UNKNOWN)
        return &unknown_type;
    unsigned count = 0;
    while (count <= frames->deepest && frames->locations[count])
        count++;
    fresh.frames_hash = frames->hashes[frames->deepest];
    fresh.inputs = inputs_describe(&frames->reader, count);
    fresh.should_save = fresh.inferred.name || !frames->lacks_binary;
    if (old && old->should_save && !inputs_are_better(fresh.inputs, old->inputs) &&
        (old->inferred.name || !fresh.inferred.name)) {
        old->is_current = true;
        return old;
    }
    /* If the fresh result depends on more frames, the old one would hide it from the next command. */
    if (old)
        old->should_save = false;
    struct known_type *known = known_types_add(table, fresh);
    if (!known->is_current)
        *known = fresh;
    if (fresh.should_save)
        location_note_unsaved(frames->locations[0]);
    return known;
}

/* With very many stacks, inferring is faster than searching the table for each count of frames. */
static bool is_surely_unknown(const struct stack_node *node)
{
    if (g_hash_table_size(location_known_types(node->location)) < MAX_KEPT_UNKNOWN ||
        location_has_saved_types(node->location))
        return false;
    struct frames frames = {.reader = {frame_at}};
    for (unsigned depth = 0; node && depth < MAX_INFERENCE_DEPTH; node = node->caller)
        frames.locations[depth++] = node->location;
    return !infer_type(&frames.reader).name;
}

static const struct known_type *find_known_type(const struct stack_node *node)
{
    GHashTable *table = location_known_types(node->location);
    struct frames frames = {.reader = {frame_at}};
    struct known_type *old = NULL;
    uint64_t hash = 0;
    for (unsigned depth = 0; depth < MAX_INFERENCE_DEPTH; depth++, node = node ? node->caller : NULL) {
        uint64_t words[] = {node ? location_binary_hash(node->location) : 0, node ? node->location->offset : 0};
        frames.locations[depth] = node ? node->location : NULL;
        frames.hashes[depth] = hash = checksum(words, sizeof words, hash);
        struct known_type *known = known_types_find(table, hash);
        if (known && !known->is_current)
            known->is_current = !inputs_may_have_grown(known->inputs, &frames.reader);
        if (known && known->is_current)
            return known;
        /* With more to read, inference may have gone deeper, so a better result may follow. */
        old = known ? known : old;
    }
    return infer(&frames, old);
}

static const char *name_array(const char *element, uint64_t length, bool is_counted)
{
    g_autofree char *name =
        is_counted ? g_strdup_printf("%s[%" PRIu64 "]", element, length) : g_strdup_printf("%s[]", element);
    return intern_printable(text_of(name));
}

static struct stack_type *describe(const struct inferred_type *inferred)
{
    struct stack_type *type = g_new0(struct stack_type, 1);
    type->inferred = inferred;
    type->last_size = UINT64_MAX;
    if (!inferred->name)
        return type;
    type->evidence = intern_printable(text_of(inferred->evidence));
    if (inferred->shape == SHAPE_ARRAY || inferred->shape == SHAPE_UNCOUNTED)
        type->family = name_array(inferred->name, (inferred->exact_size - inferred->prefix) / inferred->unit_size,
                                  inferred->shape == SHAPE_ARRAY && inferred->exact_size);
    else
        type->family = intern_printable(text_of(inferred->name));
    return type;
}

static struct stack_type *type_of_stack(struct names *names, const struct stack_node *node)
{
    const struct known_type *known =
        node->location->binary && !is_surely_unknown(node) ? find_known_type(node) : &unknown_type;
    struct pair_map *types = &names_typing(names)->stack_types;
    struct stack_type *type = pair_map_get(types, (uintptr_t)known, 0);
    if (!type)
        pair_map_put(types, (uintptr_t)known, 0, type = describe(&known->inferred));
    return type;
}

/* The type's name for a block of `size` bytes, or NULL if the type does not fit that size. */
static const char *name_at_size(struct names *names, const struct stack_type *type, uint64_t size)
{
    const struct inferred_type *inferred = type->inferred;
    if ((inferred->exact_size && size != inferred->exact_size) || size < inferred->prefix)
        return NULL;
    if (inferred->shape == SHAPE_SINGLE)
        return size == inferred->unit_size ? type->family : NULL;
    /* A prefix that is as large as the object could be another element. */
    if (inferred->shape == SHAPE_PREFIXED)
        return size >= inferred->unit_size && size - inferred->unit_size < MIN(inferred->unit_size, MAX_PREFIX + 1)
                   ? type->family
                   : NULL;
    if (inferred->shape == SHAPE_HEADER)
        return size >= inferred->unit_size ? type->family : NULL;
    if (inferred->shape == SHAPE_UNCOUNTED && inferred->unit_size == 1)
        return type->family;
    /* Avoids the division where possible: it costs more than the rest of this function. */
    uint64_t length = size - inferred->prefix;
    length = inferred->unit_size <= 1 ? length : length / inferred->unit_size;
    if (length * inferred->unit_size != size - inferred->prefix)
        return NULL;
    if (inferred->shape == SHAPE_UNCOUNTED || inferred->exact_size)
        return type->family;
    struct pair_map *known = &names_typing(names)->array_names;
    const char *name = pair_map_get(known, (uintptr_t)type->family, length);
    if (!name && known->count < MAX_ARRAY_NAMES)
        pair_map_put(known, (uintptr_t)type->family, length, (void *)(name = name_array(inferred->name, length, true)));
    return name ? name : type->family;
}

void typing_infer(struct names *names, struct sample *sample)
{
    if (G_UNLIKELY(!sample->stack))
        return;
    struct stack_type *type = sample->stack->type;
    if (G_UNLIKELY(!type))
        ((struct stack_node *)sample->stack)->type = type = type_of_stack(names, sample->stack);
    if (!type->evidence)
        return;
    if (sample->size != type->last_size) {
        type->last_name = name_at_size(names, type, sample->size);
        type->last_size = sample->size;
    }
    sample->type = type->last_name;
    sample->evidence = type->last_name ? type->evidence : NULL;
}

bool typing_matches(const char *pattern, const char *type)
{
    const char *bracket = g_str_has_suffix(type, "]") ? strrchr(type, '[') : NULL;
    g_autofree char *element = bracket ? g_strndup(type, (size_t)(bracket - type)) : NULL;
    g_autofree char *family = bracket ? g_strconcat(element, "[]", NULL) : NULL;
    return pattern_matches(pattern, type) ||
           (bracket && (pattern_matches(pattern, element) || pattern_matches(pattern, family)));
}
