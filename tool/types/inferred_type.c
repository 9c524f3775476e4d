#include "tool/types/inferred_type.h"

#include "tool/types/library.h"

/* A constant size of two or three structs is as likely to be that of a larger struct, which DWARF may have left out. */
enum { MAX_COUNT_PREFIX = 64, SHORTEST_UNWRITTEN_ARRAY = 4 };

struct choice {
    const struct claim *claim;
    struct type *type;
    bool is_weak, is_late; /* all that there is, is so */
    bool is_certain;       /* it cannot be only the start of a larger object */
    uint64_t prefix;
};

static bool is_about(const struct claim *claim, uint64_t prefix)
{
    return claim->type && (claim->kind == CLAIM_NEW || claim->offset == (int64_t)prefix);
}

/* Bytes say little where they are a callee's view of the block, or a wrapper's.
 * `other_rank` is that of the strongest claim that is not of bytes, or -1. */
static bool is_idle_bytes(const struct testimony *testimony, const struct claim *claim, int other_rank)
{
    if (!type_is_byte(claim->type) || claim->kind == CLAIM_NEW)
        return false;
    if (claim->kind == CLAIM_ARGUMENT)
        return other_rank >= 0 || testimony->allocator != ALLOCATOR_NEW_ARRAY;
    Dwarf_Die owner = claim->owner;
    struct type *result = owner.addr ? type_of(claim->type->catalog, &owner) : NULL;
    GArray *scopes = testimony->site->scopes;
    bool is_inner = scopes->len == 0 || owner.addr != g_array_index(scopes, Dwarf_Die, 0).addr;
    bool is_wrapper = type_is(result, TYPE_POINTER) && (is_inner || testimony->size.arguments);
    return (is_wrapper && (!type_target(result) || (other_rank > 0 && type_is_byte(type_target(result))))) ||
           (other_rank == 2 && claim->is_late);
}

/* That some path hands the block to a callee proves nothing, unless the size agrees or it is to be constructed. */
static bool is_far_fetched(const struct testimony *testimony, const struct claim *claim)
{
    return claim->kind == CLAIM_ARGUMENT && claim->is_late && testimony->allocator != ALLOCATOR_NEW_ARRAY &&
           testimony->allocator != ALLOCATOR_NEW &&
           !value_equals(testimony->size, value_constant((int64_t)claim->type->size));
}

static int rank_of(const struct claim *claim)
{
    return claim->kind == CLAIM_ARGUMENT ? 0 : claim->is_late ? 1 : 2;
}

/* The claims that count, with their types defined. Returns the rank of the strongest. */
static int gather(const struct testimony *testimony, uint64_t prefix, GArray *counted)
{
    int other_rank = -1;
    int rank = 0;
    EACH_EVIDENCE (claim, testimony->claims)
        if (is_about(claim, prefix) && !type_is_byte(claim->type) && !is_far_fetched(testimony, claim))
            other_rank = MAX(other_rank, rank_of(claim));
    EACH_EVIDENCE (claim, testimony->claims) {
        if (!is_about(claim, prefix) || is_far_fetched(testimony, claim) || is_idle_bytes(testimony, claim, other_rank))
            continue;
        struct claim defined = *claim;
        defined.type = type_defined(claim->type);
        g_array_append_val(counted, defined);
        rank = MAX(rank, rank_of(claim));
    }
    return rank;
}

/* A struct is also its first member, so the outermost of such claims holds. But a buffer of numbers that is sized by
 * a struct, or handed on as one, is not thereby a struct. */
static bool explains(const struct claim *claim, const struct claim *other)
{
    bool is_sure = claim->kind != CLAIM_SIZEOF && claim->kind != CLAIM_ARGUMENT;
    if (type_is_byte(other->type) && claim->kind != CLAIM_NEW)
        return type_is_byte(claim->type);
    return type_starts_with(claim->type, other->type) &&
           (is_sure || other->kind == CLAIM_ARGUMENT || other->type->kind == TYPE_RECORD ||
            claim->type->kind == other->type->kind);
}

static bool choose(const struct testimony *testimony, GArray *counted, struct choice *choice)
{
    int rank = gather(testimony, choice->prefix, counted);
    EACH_EVIDENCE (claim, counted) {
        bool is_possible = !value_is_constant(testimony->size) || claim->type->size <= (uint64_t)testimony->size.offset;
        EACH_EVIDENCE (other, counted)
            is_possible &= rank_of(other) < rank || explains(claim, other);
        if (!is_possible)
            continue;
        if (choice->claim && !type_starts_with(choice->type, claim->type) &&
            !type_starts_with(claim->type, choice->type))
            return false;
        bool is_larger = choice->claim && !type_starts_with(choice->type, claim->type);
        if (!choice->claim || is_larger ||
            (type_equals(claim->type, choice->type) &&
             (claim->kind == CLAIM_NEW || rank_of(claim) > rank_of(choice->claim)))) {
            choice->claim = claim;
            choice->type = claim->type;
        }
    }
    EACH_EVIDENCE (claim, counted) {
        if (choice->claim && type_is_byte(choice->type) && !type_is_byte(claim->type) &&
            choice->claim->kind != CLAIM_NEW)
            return false;
        choice->is_certain |= choice->claim && claim->kind >= CLAIM_VTABLE && claim->kind <= CLAIM_NEW &&
                              type_equals(claim->type, choice->type);
    }
    choice->is_weak = rank == 0;
    choice->is_late = rank < 2;
    return choice->claim != NULL;
}

/* Whether the program has another struct of that size, which with `must_start` starts with the type. */
static bool has_other_struct(const struct testimony *testimony, struct type *type, uint64_t size, bool must_start)
{
    if (testimony->site->scopes->len == 0)
        return false;
    struct catalog *catalog = testimony->site->program->catalog;
    Dwarf_Die function = die_origin(&g_array_index(testimony->site->scopes, Dwarf_Die, 0));
    GArray *records = catalog_unit_of(catalog, &function)->records;
    for (guint i = 0; i < records->len; i++) {
        Dwarf_Die *die = &g_array_index(records, Dwarf_Die, i);
        struct type *outer = (uint64_t)dwarf_bytesize(die) == size ? type_from(catalog, die) : NULL;
        if (outer && (!must_start || type_starts_with(outer, type)) && !type_equals(outer, type) &&
            !library_owns_function(die))
            return true;
    }
    return false;
}

static bool could_be_start(const struct testimony *testimony, struct type *type, uint64_t size)
{
    return has_other_struct(testimony, type, size, true);
}

/* Whether what follows the first object is taken for something else. */
static bool has_payload(const struct testimony *testimony, struct type *type)
{
    EACH_EVIDENCE (claim, testimony->claims)
        if (claim->offset == (int64_t)type->size &&
            (claim->type ? !type_starts_with(type, claim->type) : claim->kind == CLAIM_RETURN))
            return true;
    return false;
}

static enum shape shape_of_constant(const struct testimony *testimony, const struct choice *choice, enum shape written)
{
    struct type *type = choice->type;
    uint64_t size = (uint64_t)testimony->size.offset;
    bool is_record = type->kind == TYPE_RECORD || type->kind == TYPE_UNION;
    uint64_t payload;
    if (!choice->is_certain && (is_record || choice->is_weak) && could_be_start(testimony, type, size))
        return SHAPE_UNKNOWN;
    if (size == type->size)
        return written == SHAPE_ARRAY ? SHAPE_ARRAY : SHAPE_SINGLE;
    /* A lone sizeof of something else is no array of these. */
    const struct size_text *text = &testimony->site->text;
    if (testimony->is_size_own || (is_record && text->shape == SHAPE_SINGLE && !written))
        return SHAPE_UNKNOWN;
    if (written == SHAPE_HEADER || type_is_flexible(type, &payload) || has_payload(testimony, type))
        return is_record ? SHAPE_HEADER : SHAPE_UNKNOWN;
    if (text->shape == SHAPE_HEADER && !type_is_byte(type))
        return SHAPE_UNKNOWN;
    bool is_counted = written != SHAPE_UNKNOWN || (testimony->allocator != ALLOCATOR_NEW && !choice->is_weak &&
                                                   (!is_record || size >= SHORTEST_UNWRITTEN_ARRAY * type->size));
    return is_counted && size % type->size == 0 ? SHAPE_ARRAY : SHAPE_UNKNOWN;
}

static enum shape shape_of_variable(const struct testimony *testimony, const struct choice *choice, enum shape written)
{
    struct type *type = choice->type;
    struct value size = testimony->size;
    int64_t unit = (int64_t)type->size;
    bool is_record = type->kind == TYPE_RECORD || type->kind == TYPE_UNION;
    bool is_multiple = size.stride % type->size == 0 && size.offset % unit == 0;
    bool is_opaque = size.stride == 1 && size.offset == 0;
    uint64_t payload;
    /* With no sign of the size in the code, a claim on only some paths could fit by chance. */
    if ((choice->is_late && is_opaque && !written) || (testimony->is_size_own && !is_record))
        return SHAPE_UNKNOWN;
    if (testimony->is_size_own)
        return choice->is_certain || !could_be_start(testimony, type, type->size) ? SHAPE_SINGLE : SHAPE_UNKNOWN;
    if (!is_record)
        return (is_multiple || is_opaque || written == SHAPE_ARRAY) && written != SHAPE_HEADER &&
                       !has_payload(testimony, type)
                   ? SHAPE_ARRAY
                   : SHAPE_UNKNOWN;
    if (written == SHAPE_HEADER || written == SHAPE_ARRAY)
        return written;
    if (!choice->is_certain && size.offset > unit && could_be_start(testimony, type, (uint64_t)size.offset))
        return SHAPE_UNKNOWN;
    if (type_is_flexible(type, &payload) || has_payload(testimony, type))
        return SHAPE_HEADER;
    /* n + 1 of these take as much as one of them and n of something as large. Only arrays are grown an element at a
     * time. */
    if (is_multiple && size.offset == unit && !size.is_choice && testimony->allocator != ALLOCATOR_REALLOC &&
        has_other_struct(testimony, type, size.stride, false))
        return SHAPE_UNKNOWN;
    if (is_multiple && size.offset % (int64_t)size.stride == 0)
        return size.is_choice && !choice->is_certain &&
                       could_be_start(testimony, type, size.stride + (uint64_t)size.offset)
                   ? SHAPE_UNKNOWN
                   : SHAPE_ARRAY;
    if (!size.is_choice && size.offset >= unit && size.offset <= unit + (int64_t)size.stride)
        return SHAPE_HEADER;
    return choice->is_certain || !could_be_start(testimony, type, type->size) ? SHAPE_SINGLE : SHAPE_UNKNOWN;
}

/* Objects that have destructors come after their count, and nothing then points to the start of the block. */
static uint64_t find_prefix(const struct testimony *testimony)
{
    int64_t least = INT64_MAX;
    EACH_EVIDENCE (claim, testimony->claims)
        if (claim->type && claim->kind != CLAIM_NEW && claim->offset >= 0 && claim->offset < least &&
            (claim->offset == 0 || claim->type->kind == TYPE_RECORD))
            least = claim->offset;
    if (least == INT64_MAX && testimony->size.stride && testimony->size.offset == WORD &&
        testimony->size.stride != WORD && WORD % testimony->size.stride != 0)
        least = WORD;
    return testimony->stores_count && least % WORD == 0 && least <= MAX_COUNT_PREFIX ? (uint64_t)least : 0;
}

static enum shape shape_of_new_array(const struct testimony *testimony, const struct choice *choice)
{
    bool has_start = false;
    EACH_EVIDENCE (claim, testimony->claims)
        has_start |= claim->type && claim->kind != CLAIM_NEW && claim->offset == (int64_t)choice->prefix;
    if (!choice->is_certain && choice->is_weak &&
        could_be_start(testimony, choice->type,
                       value_is_constant(testimony->size) ? choice->type->size : testimony->size.stride))
        return SHAPE_UNKNOWN;
    return has_start || choice->prefix || choice->type->kind != TYPE_RECORD || !testimony->stores_count
               ? SHAPE_ARRAY
               : SHAPE_UNCOUNTED;
}

/* The source names a type that DWARF does not have. Any pointer is then to no more than its start. */
static struct inferred_type by_name_alone(const struct testimony *testimony, GArray *counted)
{
    const struct size_text *text = &testimony->site->text;
    uint64_t size = value_is_constant(testimony->size) ? (uint64_t)testimony->size.offset : 0;
    bool is_new = testimony->allocator == ALLOCATOR_NEW || testimony->allocator == ALLOCATOR_NEW_ARRAY;
    struct inferred_type inferred = {text->name, intern(is_new ? "new-expression" : "sizeof"), SHAPE_SINGLE, size, 0,
                                     size};
    EACH_EVIDENCE (claim, counted)
        if (claim->type->kind != TYPE_RECORD || (!is_new && claim->type->size >= size))
            return (struct inferred_type){0};
    if (testimony->allocator == ALLOCATOR_NEW_ARRAY)
        return (struct inferred_type){text->name, inferred.evidence, SHAPE_UNCOUNTED, 1, 0, size};
    return size && text->shape == SHAPE_SINGLE && !testimony->is_size_own ? inferred : (struct inferred_type){0};
}

struct inferred_type inferred_type_from(const struct testimony *testimony, struct type **type)
{
    g_autoptr(GArray) counted = g_array_new(FALSE, FALSE, sizeof(struct claim));
    bool is_new_array = testimony->allocator == ALLOCATOR_NEW_ARRAY;
    struct choice choice = {.prefix = is_new_array ? find_prefix(testimony) : 0};
    struct inferred_type inferred = {0};
    const struct size_text *text = &testimony->site->text;
    bool is_chosen = choose(testimony, counted, &choice);
    *type = NULL;
    if (text->name && !testimony->site->is_merged && !choice.is_certain &&
        !(is_chosen && choice.type->kind != TYPE_RECORD && is_new_array))
        return by_name_alone(testimony, counted);
    if (!is_chosen || !type_name(choice.type)[0] || choice.type->kind == TYPE_OTHER)
        return inferred;
    *type = choice.type;
    inferred.unit_size = choice.type->size;
    inferred.exact_size = value_is_constant(testimony->size) ? (uint64_t)testimony->size.offset : 0;
    enum shape written = text->type && type_equals(text->type, choice.type) ? text->shape : SHAPE_UNKNOWN;
    if (choice.type->size == 0) {
        /* clang only declares a class whose code is in another library. A new-expression leaves no doubt even so. */
        inferred.shape = choice.claim->kind != CLAIM_NEW ? SHAPE_UNKNOWN
                         : is_new_array                  ? SHAPE_UNCOUNTED
                                                         : SHAPE_HEADER;
        inferred.unit_size = 1;
    } else if (is_new_array) {
        inferred.shape = shape_of_new_array(testimony, &choice);
        inferred.prefix = choice.prefix;
        inferred.unit_size = inferred.shape == SHAPE_UNCOUNTED ? 1 : inferred.unit_size;
    } else {
        inferred.shape =
            (value_is_constant(testimony->size) ? shape_of_constant : shape_of_variable)(testimony, &choice, written);
    }
    uint64_t payload;
    if (inferred.shape == SHAPE_HEADER && type_is_flexible(choice.type, &payload))
        inferred.unit_size = MIN(payload, inferred.unit_size);
    /* The length of a string is only its size again. */
    if (inferred.shape == SHAPE_ARRAY && type_is_byte(choice.type) && !inferred.exact_size)
        inferred.shape = SHAPE_UNCOUNTED;
    if (inferred.shape == SHAPE_UNKNOWN)
        return (struct inferred_type){0};
    inferred.name = type_name(choice.type);
    inferred.evidence = choice.claim->evidence;
    return inferred;
}
