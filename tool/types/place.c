/* Finds the pointer variable or member that is stored at an address. */
#include "tool/types/machine.h"

static bool find_in(struct type *type, const char *name, uint64_t offset, uint64_t stride, struct place *place)
{
    g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(struct member));
    type_pointers_at(type, offset, stride, members);
    if (members->len == 0)
        return false;
    *place = (struct place){g_array_index(members, struct member, 0), NULL, false};
    for (guint i = 1; i < members->len; i++)
        if (!type_equals(g_array_index(members, struct member, i).type, place->member.type))
            return false;
    place->is_member = place->member.name != NULL;
    place->member.name = place->is_member ? place->member.name : name;
    return true;
}

bool place_in_variable(const struct binding *binding, uint64_t offset, uint64_t stride, struct place *place)
{
    Dwarf_Die variable = binding->variable;
    if (!find_in(binding->type, die_name(&variable), binding->piece + offset, stride, place))
        return false;
    place->binding = binding;
    return true;
}

static bool find_in_frame(const struct machine *machine, struct value address, struct place *place)
{
    EACH_BINDING (binding, bindings_near(machine->routine->in_memory, machine->address)) {
        if (machine->address < binding->start || machine->address >= binding->end)
            continue;
        struct value start = machine_locate(machine, binding);
        uint64_t offset = (uint64_t)address.offset - (uint64_t)start.offset;
        if (start.kind == VALUE_STACK && offset < binding->size &&
            place_in_variable(binding, offset, address.stride, place))
            return true;
    }
    return false;
}

static bool find_behind_pointer(struct value address, struct place *place)
{
    struct type *type = address.type;
    if (address.offset >= 0 && find_in(type, NULL, (uint64_t)address.offset, address.stride, place))
        return true;
    /* The pointer may point into an array. But an unindexed access past a struct more likely means a larger struct. */
    int64_t size = (int64_t)type->size;
    return size > 0 && address.stride % type->size == 0 && (address.stride || type->kind == TYPE_POINTER) &&
           find_in(type, NULL, (uint64_t)((address.offset % size + size) % size), 0, place);
}

static bool find_in_globals(const struct machine *machine, struct value address, bool searches_all_units,
                            struct place *place)
{
    struct catalog *catalog = machine->routine->program->catalog;
    Dwarf_Die variable;
    uint64_t offset;
    if (!machine->routine->function.addr || address.offset < 0x1000)
        return false;
    bool is_found = unit_global_at(catalog_unit_of(catalog, &machine->routine->function), (uint64_t)address.offset,
                                   &variable, &offset);
    if (!is_found && searches_all_units)
        is_found = unit_global_at(catalog_all_units(catalog), (uint64_t)address.offset, &variable, &offset);
    return is_found && find_in(type_of(catalog, &variable), die_name(&variable), offset, address.stride, place);
}

bool machine_place_at(const struct machine *machine, struct value address, bool searches_all_units, struct place *place)
{
    switch (address.kind) {
    case VALUE_STACK:
        return find_in_frame(machine, address, place);
    case VALUE_POINTER:
        return find_behind_pointer(address, place);
    case VALUE_NUMBER:
        /* A stride of 1 means an unknown pointer plus an offset, not an index into a global array. */
        return address.stride % WORD == 0 && find_in_globals(machine, address, searches_all_units, place);
    default:
        return false;
    }
}
