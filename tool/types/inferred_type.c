#include "tool/types/inferred_type.h"

#include "tool/types/array_doubts.h"
#include "tool/types/common_header.h"
#include "tool/types/library.h"
#include "tool/types/type_choice.h"

/* A constant size of two or three structs may just as well be one larger struct that DWARF omits. */
enum { MAX_COUNT_PREFIX = 64, MIN_ARRAY_LENGTH_WITHOUT_SOURCE = 4 };

/* Whether the block is divided into parts of other types, so that a byte pointer serves only to compute addresses. */
static bool is_subdivided(const struct stack_evidence *evidence)
{
    EACH_EVIDENCE (item, evidence->items)
        if (item->offset > 0 && !type_is_byte(item->type) &&
            (item->kind == EVIDENCE_RETURN || type_is(item->type, TYPE_RECORD) ||
             (item->type && item->kind != EVIDENCE_ARGUMENT)))
            return true;
    return evidence->stores_pointer;
}

static bool has_other_struct(const struct stack_evidence *evidence, struct type *type, uint64_t size)
{
    const struct unit_index *unit = call_site_unit(evidence->site);
    for (guint i = 0; unit && i < unit->records->len; i++) {
        Dwarf_Die *die = &g_array_index(unit->records, Dwarf_Die, i);
        if ((uint64_t)dwarf_bytesize(die) == size && !type_equals(type_from(unit->catalog, die), type) &&
            !library_owns_die(die))
            return true;
    }
    return false;
}

static bool could_start_larger_struct(const struct stack_evidence *evidence, struct type *type, uint64_t size)
{
    return size && common_header_is_extended(call_site_unit(evidence->site), type, size);
}

/* With a size that varies, a pointer to such a type says little: CPython uses one for all its kinds of string. */
static bool is_common_header(const struct stack_evidence *evidence, const struct choice *choice)
{
    return !choice->is_certain && common_header_is_extended(call_site_unit(evidence->site), choice->type, 0);
}

/* For a size that the code does not show. Only the blocks of exactly the type's size will get the type. */
static enum shape shape_of_exact_fit(const struct stack_evidence *evidence, const struct choice *choice)
{
    return (!choice->is_certain && could_start_larger_struct(evidence, choice->type, choice->type->size)) ||
                   is_common_header(evidence, choice)
               ? SHAPE_UNKNOWN
               : SHAPE_SINGLE;
}

/* Whether the memory after the first object is used as another type. */
static bool has_payload(const struct stack_evidence *evidence, struct type *type)
{
    EACH_EVIDENCE (item, evidence->items)
        if (item->offset == (int64_t)type->size &&
            (item->type ? !type_starts_with(type, item->type) : item->kind == EVIDENCE_RETURN))
            return true;
    return false;
}

static enum shape shape_of_constant(const struct stack_evidence *evidence, const struct choice *choice,
                                    enum shape source_shape)
{
    struct type *type = choice->type;
    uint64_t size = (uint64_t)evidence->size.offset;
    bool is_record = type->kind == TYPE_RECORD || type->kind == TYPE_UNION;
    uint64_t payload;
    if (!choice->is_certain && (is_record || choice->is_weak) && could_start_larger_struct(evidence, type, size))
        return SHAPE_UNKNOWN;
    if (size == type->size)
        return source_shape == SHAPE_ARRAY ? SHAPE_ARRAY : SHAPE_SINGLE;
    /* If the size is a single sizeof of another type, the block is not an array of this type. */
    const struct size_expression *source_size = &evidence->site->source_size;
    if (evidence->is_size_from_callee || (is_record && source_size->shape == SHAPE_SINGLE && !source_shape))
        return SHAPE_UNKNOWN;
    if (source_shape == SHAPE_HEADER || type_is_flexible(type, &payload) || has_payload(evidence, type))
        return is_record ? SHAPE_HEADER : SHAPE_UNKNOWN;
    if (source_size->shape == SHAPE_HEADER && !type_is_byte(type))
        return SHAPE_UNKNOWN;
    bool is_counted =
        source_shape != SHAPE_UNKNOWN || (evidence->allocator != ALLOCATOR_NEW && !choice->is_weak &&
                                          (!is_record || size >= MIN_ARRAY_LENGTH_WITHOUT_SOURCE * type->size));
    return is_counted && size % type->size == 0 ? SHAPE_ARRAY : SHAPE_UNKNOWN;
}

static enum shape shape_of_variable(const struct stack_evidence *evidence, const struct choice *choice,
                                    enum shape source_shape)
{
    struct type *type = choice->type;
    struct value size = evidence->size;
    int64_t unit = (int64_t)type->size;
    bool is_record = type->kind == TYPE_RECORD || type->kind == TYPE_UNION;
    bool is_multiple = size.stride % type->size == 0 && size.offset % unit == 0;
    bool is_opaque = size.stride == 1 && size.offset == 0;
    uint64_t payload;
    /* If the code shows nothing about the size, evidence from only some paths could fit by chance. */
    if ((choice->is_conditional && is_opaque && !source_shape) || (evidence->is_size_from_callee && !is_record))
        return SHAPE_UNKNOWN;
    if (evidence->is_size_from_callee)
        return shape_of_exact_fit(evidence, choice);
    if (!is_record)
        return (is_multiple || is_opaque || source_shape == SHAPE_ARRAY) && source_shape != SHAPE_HEADER &&
                       !has_payload(evidence, type)
                   ? SHAPE_ARRAY
                   : SHAPE_UNKNOWN;
    if (source_shape == SHAPE_HEADER || source_shape == SHAPE_ARRAY)
        return source_shape;
    if (!choice->is_certain && size.offset > unit && could_start_larger_struct(evidence, type, (uint64_t)size.offset))
        return SHAPE_UNKNOWN;
    if (type_is_flexible(type, &payload))
        return SHAPE_HEADER;
    if (has_payload(evidence, type))
        return (size.is_joined || size.offset < unit) && is_common_header(evidence, choice) ? SHAPE_UNKNOWN
                                                                                            : SHAPE_HEADER;
    /* An array of n + 1 objects has the same size as a header plus n items of another, equally large struct. realloc
     * resolves the ambiguity, because only arrays grow one element at a time. */
    if (is_multiple && size.offset == unit && !size.is_joined && evidence->allocator != ALLOCATOR_REALLOC &&
        has_other_struct(evidence, type, size.stride))
        return SHAPE_UNKNOWN;
    if (is_multiple && size.offset % (int64_t)size.stride == 0)
        return size.is_joined && !choice->is_certain &&
                       could_start_larger_struct(evidence, type, size.stride + (uint64_t)size.offset)
                   ? SHAPE_UNKNOWN
                   : SHAPE_ARRAY;
    if (!size.is_joined && size.offset >= unit && size.offset <= unit + (int64_t)size.stride)
        return SHAPE_HEADER;
    return shape_of_exact_fit(evidence, choice);
}

/* The size of the array cookie: new[] stores the count before objects that have destructors, so no typed pointer points
 * to the start of the block. */
static uint64_t find_prefix(const struct stack_evidence *evidence)
{
    int64_t least = INT64_MAX;
    EACH_EVIDENCE (item, evidence->items)
        if (item->type && item->kind != EVIDENCE_NEW && item->offset >= 0 && item->offset < least &&
            (item->offset == 0 || item->type->kind == TYPE_RECORD))
            least = item->offset;
    if (least == INT64_MAX && evidence->size.stride && evidence->size.offset == WORD && evidence->size.stride != WORD &&
        WORD % evidence->size.stride != 0)
        least = WORD;
    return evidence->stores_count && least % WORD == 0 && least <= MAX_COUNT_PREFIX ? (uint64_t)least : 0;
}

static enum shape shape_of_new_array(const struct stack_evidence *evidence, const struct choice *choice)
{
    bool has_start = false;
    EACH_EVIDENCE (item, evidence->items)
        has_start |= item->type && item->kind != EVIDENCE_NEW && item->offset == (int64_t)choice->prefix;
    if (!choice->is_certain && choice->is_weak &&
        could_start_larger_struct(evidence, choice->type,
                                  value_is_constant(evidence->size) ? choice->type->size : evidence->size.stride))
        return SHAPE_UNKNOWN;
    return has_start || choice->prefix || choice->type->kind != TYPE_RECORD || !evidence->stores_count
               ? SHAPE_ARRAY
               : SHAPE_UNCOUNTED;
}

/* For a type that the source names but DWARF omits. Any typed pointer then refers to a base or first member. */
static struct inferred_type infer_from_source_name(const struct stack_evidence *evidence, GArray *relevant)
{
    const struct size_expression *source_size = &evidence->site->source_size;
    uint64_t size = value_is_constant(evidence->size) ? (uint64_t)evidence->size.offset : 0;
    bool is_new = evidence->allocator == ALLOCATOR_NEW || evidence->allocator == ALLOCATOR_NEW_ARRAY;
    struct inferred_type inferred = {
        source_size->name, intern(is_new ? "new-expression" : "sizeof"), SHAPE_SINGLE, size, 0, size};
    EACH_EVIDENCE (item, relevant)
        if (item->type->kind != TYPE_RECORD || (!is_new && item->type->size >= size))
            return (struct inferred_type){0};
    if (evidence->allocator == ALLOCATOR_NEW_ARRAY)
        return (struct inferred_type){source_size->name, inferred.evidence, SHAPE_UNCOUNTED, 1, 0, size};
    return size && source_size->shape == SHAPE_SINGLE && !evidence->is_size_from_callee ? inferred
                                                                                        : (struct inferred_type){0};
}

struct inferred_type inferred_type_from(const struct stack_evidence *evidence, struct type **type)
{
    g_autoptr(GArray) relevant = g_array_new(FALSE, FALSE, sizeof(struct type_evidence));
    bool is_new_array = evidence->allocator == ALLOCATOR_NEW_ARRAY;
    struct choice choice = {.prefix = is_new_array ? find_prefix(evidence) : 0};
    struct inferred_type inferred = {0};
    const struct size_expression *source_size = &evidence->site->source_size;
    bool is_chosen = type_choose(evidence, relevant, &choice);
    *type = NULL;
    if (source_size->name && !evidence->site->is_merged && !choice.is_certain &&
        !(is_chosen && choice.type->kind != TYPE_RECORD && is_new_array))
        return infer_from_source_name(evidence, relevant);
    if (!is_chosen || !type_name(choice.type)[0] || choice.type->kind == TYPE_OTHER ||
        (type_is_byte(choice.type) && is_subdivided(evidence)))
        return inferred;
    *type = choice.type;
    inferred.unit_size = choice.type->size;
    inferred.exact_size = value_is_constant(evidence->size) ? (uint64_t)evidence->size.offset : 0;
    enum shape source_shape =
        source_size->type && type_equals(source_size->type, choice.type) ? source_size->shape : SHAPE_UNKNOWN;
    if (choice.type->size == 0) {
        /* clang emits only a declaration for a class whose code is in another library. A new-expression still
         * identifies it. */
        inferred.shape = choice.item->kind != EVIDENCE_NEW ? SHAPE_UNKNOWN
                         : is_new_array                    ? SHAPE_UNCOUNTED
                                                           : SHAPE_HEADER;
        inferred.unit_size = 1;
    } else if (is_new_array) {
        inferred.shape = shape_of_new_array(evidence, &choice);
        inferred.prefix = choice.prefix;
        inferred.unit_size = inferred.shape == SHAPE_UNCOUNTED ? 1 : inferred.unit_size;
    } else {
        inferred.shape = (value_is_constant(evidence->size) ? shape_of_constant : shape_of_variable)(evidence, &choice,
                                                                                                     source_shape);
    }
    /* A constructor that takes a size in bytes and returns a struct makes larger structs, not arrays. */
    EACH_EVIDENCE (item, relevant)
        if (inferred.shape == SHAPE_ARRAY && !source_shape && item->is_from_wrapper &&
            type_is(item->type, TYPE_RECORD) && type_equals(item->type, choice.type))
            inferred.shape = SHAPE_UNKNOWN;
    if (inferred.shape == SHAPE_ARRAY && !is_new_array && array_is_doubtful(evidence, choice.type, source_shape))
        inferred.shape = SHAPE_UNKNOWN;
    uint64_t payload;
    if (inferred.shape == SHAPE_HEADER && type_is_flexible(choice.type, &payload))
        inferred.unit_size = MIN(payload, inferred.unit_size);
    /* The length of a variable-sized byte array would only repeat the block's size. */
    if (inferred.shape == SHAPE_ARRAY && type_is_byte(choice.type) && !inferred.exact_size)
        inferred.shape = SHAPE_UNCOUNTED;
    if (inferred.shape == SHAPE_UNKNOWN)
        return (struct inferred_type){0};
    inferred.name = type_name(choice.type);
    inferred.evidence = choice.item->description;
    return inferred;
}
