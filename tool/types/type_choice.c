#include "tool/types/type_choice.h"

#include "tool/types/common_header.h"

static bool applies_at(const struct type_evidence *item, uint64_t prefix)
{
    return item->type && (item->kind == EVIDENCE_NEW || item->offset == (int64_t)prefix);
}

static bool has_evidence_for(const struct stack_evidence *evidence, struct type *type)
{
    EACH_EVIDENCE (item, evidence->items)
        if (item->offset == 0 && item->kind != EVIDENCE_ARGUMENT && type_equals(item->type, type))
            return true;
    return false;
}

/* A byte pointer such as char * says little about the type when it belongs to a callee or a wrapper.
 * `other_rank` is the rank of the strongest evidence for a non-byte type, or -1. */
static bool is_ignorable_byte_type(const struct stack_evidence *evidence, const struct type_evidence *item,
                                   int other_rank)
{
    if (!type_is_byte(item->type) || item->kind == EVIDENCE_NEW)
        return false;
    if (item->kind == EVIDENCE_ARGUMENT)
        return other_rank >= 0 || evidence->allocator != ALLOCATOR_NEW_ARRAY;
    Dwarf_Die owner = item->owner;
    struct type *result = owner.addr ? type_of(item->type->catalog, &owner) : NULL;
    GArray *scopes = evidence->site->scopes;
    bool is_inner = scopes->len == 0 || owner.addr != g_array_index(scopes, Dwarf_Die, 0).addr;
    bool is_wrapper = type_is(result, TYPE_POINTER) && (is_inner || evidence->size.arguments);
    struct type *returned = type_target(result);
    return (is_wrapper &&
            (!returned || (other_rank > 0 && (type_is_byte(returned) || has_evidence_for(evidence, returned))))) ||
           (other_rank == 2 && item->is_conditional);
}

/* A reference counts only if the size matches. So does passing the block to a callee on only some paths, unless the
 * block came from new. */
static bool is_implausible(const struct stack_evidence *evidence, const struct type_evidence *item)
{
    bool is_new = evidence->allocator == ALLOCATOR_NEW_ARRAY || evidence->allocator == ALLOCATOR_NEW;
    return (item->is_reference || (item->kind == EVIDENCE_ARGUMENT && item->is_conditional && !is_new)) &&
           !value_equals(evidence->size, value_constant((int64_t)item->type->size));
}

static int rank_of(const struct type_evidence *item)
{
    return item->kind == EVIDENCE_ARGUMENT ? 0 : item->is_conditional ? 1 : 2;
}

/* Copies the usable evidence to `relevant`, replacing declared types by their definitions. Returns the highest rank. */
static int select_relevant(const struct stack_evidence *evidence, uint64_t prefix, GArray *relevant)
{
    int other_rank = -1;
    int rank = 0;
    EACH_EVIDENCE (item, evidence->items)
        if (applies_at(item, prefix) && !type_is_byte(item->type) && !is_implausible(evidence, item))
            other_rank = MAX(other_rank, rank_of(item));
    EACH_EVIDENCE (item, evidence->items) {
        if (!applies_at(item, prefix) || is_implausible(evidence, item) ||
            is_ignorable_byte_type(evidence, item, other_rank))
            continue;
        struct type_evidence defined = *item;
        defined.type = type_defined(item->type);
        g_array_append_val(relevant, defined);
        rank = MAX(rank, rank_of(item));
    }
    return rank;
}

/* Whether `item` accounts for `other`. A pointer to a struct is also a pointer to its first member, so the outer type
 * wins. But a buffer of numbers does not become a struct just because it is sized by one or passed as one. */
static bool explains(const struct type_evidence *item, const struct type_evidence *other)
{
    bool is_conclusive = item->kind != EVIDENCE_SIZEOF && item->kind != EVIDENCE_ARGUMENT;
    if (type_is_byte(other->type) && item->kind != EVIDENCE_NEW)
        return type_is_byte(item->type);
    return common_header_of(item->type, other->type) &&
           (is_conclusive || other->kind == EVIDENCE_ARGUMENT || other->type->kind == TYPE_RECORD ||
            item->type->kind == other->type->kind);
}

bool type_choose(const struct stack_evidence *evidence, GArray *relevant, struct choice *choice)
{
    int rank = select_relevant(evidence, choice->prefix, relevant);
    EACH_EVIDENCE (item, relevant) {
        bool is_possible = !value_is_constant(evidence->size) || item->type->size <= (uint64_t)evidence->size.offset;
        EACH_EVIDENCE (other, relevant)
            is_possible &= rank_of(other) < rank || explains(item, other);
        if (!is_possible)
            continue;
        if (choice->item && !common_header_of(choice->type, item->type) && !common_header_of(item->type, choice->type))
            return false;
        bool is_larger = choice->item && !common_header_of(choice->type, item->type);
        if (!choice->item || is_larger ||
            (type_equals(item->type, choice->type) &&
             (item->kind == EVIDENCE_NEW || rank_of(item) > rank_of(choice->item)))) {
            choice->item = item;
            choice->type = item->type;
        }
    }
    EACH_EVIDENCE (item, relevant) {
        if (choice->item && type_is_byte(choice->type) && !type_is_byte(item->type) &&
            choice->item->kind != EVIDENCE_NEW)
            return false;
        choice->is_certain |= choice->item && item->kind >= EVIDENCE_VTABLE && item->kind <= EVIDENCE_NEW &&
                              type_equals(item->type, choice->type);
    }
    choice->is_weak = rank == 0;
    choice->is_conditional = rank < 2;
    return choice->item != NULL;
}
