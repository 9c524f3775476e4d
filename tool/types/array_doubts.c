#include "tool/types/array_doubts.h"

#include <string.h>

/* A buffer of text often doubles, so only a larger factor suggests the size of an element. */
enum { MAX_GROWTH_FACTOR = 2, MIN_PAGE_SIZE = 1024 };

/* A generic container keeps its elements behind a byte pointer, and allocates a count times their size. The pixels of
 * an image have such a size too, so unsigned bytes are doubted only in a struct that outlives the function. */
static bool may_be_generic_storage(const struct stack_evidence *evidence, struct type *byte)
{
    const struct call_site *site = evidence->site;
    struct value size = evidence->size;
    bool is_product = size.is_product || site->hints.is_product;
    bool is_scaled = size.stride > MAX_GROWTH_FACTOR && size.offset == 0;
    if (strcmp(die_name(&byte->die), "char") == 0)
        return is_product || (is_scaled && site->uses.is_in_member);
    return strstr(die_name(&byte->die), "char") && (is_product || is_scaled) && site->uses.is_in_outer_member;
}

static bool links_to_itself(struct type *record)
{
    EACH_CHILD (member, &record->die)
        if (dwarf_tag(&member) == DW_TAG_member && type_equals(type_pointee(type_of(record->catalog, &member)), record))
            return true;
    return false;
}

/* An arena's page starts with a header, whose size often divides the page's. */
static bool may_be_page(const struct stack_evidence *evidence, struct type *record)
{
    struct value size = evidence->size;
    if (!value_is_constant(size))
        return size.stride >= MIN_PAGE_SIZE && size.stride > MAX_GROWTH_FACTOR * record->size;
    return evidence->site->hints.is_in_bytes || (size.offset >= MIN_PAGE_SIZE && links_to_itself(record));
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_DIE_DEPTH */
static bool contains(struct type *outer, struct type *inner, int depth)
{
    if (!outer || depth == MAX_DIE_DEPTH)
        return false;
    if (type_starts_with(outer, inner))
        return true;
    if (outer->kind == TYPE_ARRAY)
        return contains(type_target(outer), inner, depth + 1);
    if (outer->kind != TYPE_RECORD && outer->kind != TYPE_UNION)
        return false;
    EACH_CHILD (member, &outer->die)
        if ((dwarf_tag(&member) == DW_TAG_member || dwarf_tag(&member) == DW_TAG_inheritance) &&
            contains(type_of(outer->catalog, &member), inner, depth + 1))
            return true;
    return false;
}

/* Whether a pointer into the block has a type that is no part of an element. */
static bool has_second_array(const struct stack_evidence *evidence, struct type *element, enum shape source_shape)
{
    EACH_EVIDENCE (item, evidence->items)
        if (item->offset > 0 && item->type && item->kind == EVIDENCE_VARIABLE &&
            !(source_shape && type_is_byte(item->type)) && !contains(element, item->type, 0))
            return true;
    return false;
}

bool array_is_doubtful(const struct stack_evidence *evidence, struct type *element, enum shape source_shape)
{
    if (type_is_byte(element))
        return !source_shape && may_be_generic_storage(evidence, element);
    bool is_record = element->kind == TYPE_RECORD || element->kind == TYPE_UNION;
    return evidence->is_size_mixed || has_second_array(evidence, element, source_shape) ||
           (is_record && !source_shape && may_be_page(evidence, element));
}
