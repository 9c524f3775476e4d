#include "tool/types/common_header.h"

#include <string.h>

#include "tool/types/library.h"

static bool is_same_member(const struct part *a, const struct part *b)
{
    return a->name[0] && strcmp(a->name, b->name) == 0 && a->offset == b->offset &&
           ((type_is(a->type, TYPE_POINTER) && type_is(b->type, TYPE_POINTER)) || type_equals(a->type, b->type));
}

static bool repeats_members(struct type *outer, struct type *header)
{
    guint our_count, their_count;
    const struct part *ours = type_parts(outer, &our_count), *theirs = type_parts(header, &their_count);
    bool is_repeated = their_count > 0 && our_count > their_count;
    for (guint i = 0; is_repeated && i < their_count; i++)
        is_repeated = is_same_member(&ours[i], &theirs[i]);
    return is_repeated;
}

bool common_header_of(struct type *outer, struct type *header)
{
    if (type_starts_with(outer, header))
        return true;
    if (!type_is(header, TYPE_RECORD) || !outer || outer->catalog != header->catalog)
        return false;
    for (int depth = 0; outer && depth < MAX_DIE_DEPTH; depth++) {
        if (outer->kind == TYPE_RECORD && repeats_members(outer, header))
            return true;
        guint count;
        const struct part *parts = type_parts(outer, &count);
        outer = count > 0 && parts[0].offset == 0 ? parts[0].type : NULL;
    }
    return false;
}

static bool is_extended_in(const struct unit_index *unit, struct type *type, uint64_t size)
{
    for (guint i = 0; i < unit->records->len; i++) {
        Dwarf_Die *die = &g_array_index(unit->records, Dwarf_Die, i);
        uint64_t own_size = (uint64_t)dwarf_bytesize(die);
        struct type *outer = (size ? own_size == size : own_size > type->size) ? type_from(unit->catalog, die) : NULL;
        if (outer && common_header_of(outer, type) && !type_equals(outer, type) && !library_owns_die(die))
            return true;
    }
    return false;
}

bool common_header_is_extended(const struct unit_index *unit, struct type *type, uint64_t size)
{
    const struct unit_index *own = catalog_unit_of(type->catalog, &type->die);
    return is_extended_in(own, type, size) || (unit && unit != own && is_extended_in(unit, type, size));
}
