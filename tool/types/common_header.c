#include "tool/types/common_header.h"

#include <string.h>

#include "tool/types/library.h"

/* Moves to the next member, or to the first if `part` is zero. */
static bool next_part(struct type *record, Dwarf_Die *part)
{
    int status = part->addr ? dwarf_siblingof(part, part) : dwarf_child(&record->die, part);
    while (status == 0 && !die_is_part(part))
        status = dwarf_siblingof(part, part);
    return status == 0;
}

static bool is_same_member(struct catalog *catalog, Dwarf_Die *a, Dwarf_Die *b)
{
    if (!die_name(a)[0] || strcmp(die_name(a), die_name(b)) != 0 || die_part_offset(a) != die_part_offset(b))
        return false;
    struct type *first = type_of(catalog, a);
    struct type *second = type_of(catalog, b);
    return (type_is(first, TYPE_POINTER) && type_is(second, TYPE_POINTER)) || type_equals(first, second);
}

static bool repeats_members(struct type *outer, struct type *header)
{
    Dwarf_Die ours = {0}, theirs = {0};
    int count = 0;
    for (; next_part(header, &theirs); count++)
        if (!next_part(outer, &ours) || !is_same_member(outer->catalog, &ours, &theirs))
            return false;
    return count > 0 && next_part(outer, &ours);
}

bool common_header_of(struct type *outer, struct type *header)
{
    if (type_starts_with(outer, header))
        return true;
    if (!type_is(header, TYPE_RECORD) || !outer || outer->catalog != header->catalog)
        return false;
    for (int depth = 0; outer && die_is_record(&outer->die) && depth < MAX_DIE_DEPTH; depth++) {
        Dwarf_Die first = {0};
        if (outer->kind == TYPE_RECORD && repeats_members(outer, header))
            return true;
        outer = next_part(outer, &first) && die_part_offset(&first) == 0 ? type_of(outer->catalog, &first) : NULL;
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
