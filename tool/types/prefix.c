#include "tool/types/prefix.h"

static bool is_strong_record(const struct type_evidence *item)
{
    return type_is(item->type, TYPE_RECORD) && item->kind != EVIDENCE_ARGUMENT && !item->is_reference;
}

bool prefix_skip(struct stack_evidence *evidence)
{
    const struct block_uses *uses = &evidence->site->uses;
    bool has_bytes = false;
    int64_t offset = INT64_MAX;
    EACH_EVIDENCE (item, evidence->items) {
        if (item->offset == 0 && item->type && !type_is(item->type, TYPE_SCALAR))
            return false;
        has_bytes |= item->offset == 0 && type_is_byte(item->type) && item->kind != EVIDENCE_ARGUMENT;
        if (item->offset > 0 && is_strong_record(item))
            offset = MIN(offset, item->offset);
    }
    /* Otherwise the pointer more likely points to a member of an object whose own variable was optimised away. */
    bool is_returned = uses->returns_inside && !uses->is_returned && (has_bytes || !value_is_constant(evidence->size));
    if (is_returned)
        offset = uses->returned_offset.stride ? VARYING_OFFSET : uses->returned_offset.offset;
    else if (!has_bytes || offset == INT64_MAX)
        return false;
    struct value skipped = is_returned                ? uses->returned_offset
                           : offset == VARYING_OFFSET ? UNKNOWN_VALUE
                                                      : value_constant(offset);
    evidence->start = value_add(evidence->start, skipped);
    evidence->is_returned = is_returned;
    /* A struct inside a buffer of bytes may be followed by anything, as a packet's header is. */
    evidence->is_size_from_callee |= !is_returned;
    for (guint i = evidence->items->len; i-- > 0;) {
        struct type_evidence *item = &g_array_index(evidence->items, struct type_evidence, i);
        if (item->offset == offset && !type_is_byte(item->type))
            item->offset = 0;
        else
            g_array_remove_index(evidence->items, i);
    }
    return true;
}

struct inferred_type prefix_infer_type(const struct stack_evidence *evidence, struct type **type)
{
    if (value_is_constant(evidence->start) && evidence->start.offset == 0)
        return inferred_type_from(evidence, type);
    bool is_known = value_is_constant(evidence->start);
    uint64_t prefix = (uint64_t)evidence->start.offset;
    struct stack_evidence rest = *evidence;
    rest.size = is_known ? value_subtract(evidence->size, evidence->start) : UNKNOWN_VALUE;
    if (is_known && evidence->size.stride && evidence->size.offset < evidence->start.offset)
        rest.size = UNKNOWN_VALUE;
    /* Without the size of the prefix, the block's size says too little to tell an array or a payload. */
    rest.is_size_from_callee |= !is_known;
    struct inferred_type inferred = inferred_type_from(&rest, type);
    if (!inferred.name || !type_is(*type, TYPE_RECORD))
        return (struct inferred_type){0};
    if (!is_known) {
        inferred.shape = SHAPE_PREFIXED;
        return inferred;
    }
    inferred.exact_size += inferred.exact_size ? prefix : 0;
    if (inferred.shape == SHAPE_SINGLE || inferred.shape == SHAPE_HEADER)
        inferred.unit_size += prefix;
    else
        inferred.prefix += prefix;
    return inferred;
}
