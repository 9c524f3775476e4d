#include "tool/types/type.h"

#include <string.h>

#include "tool/symbols/intern.h"
#include "tool/types/spelling.h"

/* NOLINTBEGIN(misc-no-recursion): each descent through a type is bounded by MAX_TYPE_DEPTH */
enum { MAX_TYPE_DEPTH = 24 };

static enum type_kind kind_of(Dwarf_Die *die)
{
    switch (dwarf_tag(die)) {
    case DW_TAG_base_type:
    case DW_TAG_enumeration_type:
        return TYPE_SCALAR;
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        return TYPE_POINTER;
    case DW_TAG_array_type:
        return TYPE_ARRAY;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
        return TYPE_RECORD;
    case DW_TAG_union_type:
        return TYPE_UNION;
    default:
        return TYPE_OTHER;
    }
}

struct type *type_from(struct catalog *catalog, Dwarf_Die *die)
{
    struct type *type = g_hash_table_lookup(catalog->types, die->addr);
    Dwarf_Die peeled;
    if (type || dwarf_peel_type(die, &peeled) != 0)
        return type;
    if (dwarf_hasattr(&peeled, DW_AT_signature))
        die_follow(&peeled, DW_AT_signature, &peeled);
    type = g_new(struct type, 1);
    *type = (struct type){catalog, *die, peeled, kind_of(&peeled), 0, NULL, NULL};
    Dwarf_Word size;
    if (type->kind == TYPE_POINTER)
        type->size = sizeof(void *);
    else if (dwarf_aggregate_size(&peeled, &size) == 0)
        type->size = size;
    g_hash_table_insert(catalog->types, die->addr, type);
    return type;
}

struct type *type_of(struct catalog *catalog, Dwarf_Die *die)
{
    Dwarf_Die type;
    return die_follow(die, DW_AT_type, &type) ? type_from(catalog, &type) : NULL;
}

struct type *type_target(struct type *type)
{
    return type && (type->kind == TYPE_POINTER || type->kind == TYPE_ARRAY) ? type_of(type->catalog, &type->die) : NULL;
}

struct type *type_pointee(struct type *type)
{
    return type_is(type, TYPE_POINTER) ? type_target(type) : NULL;
}

struct type *type_defined(struct type *type)
{
    if (!type || type->size || !die_is_record(&type->die) || !dwarf_hasattr(&type->die, DW_AT_declaration))
        return type;
    if (type->definition)
        return type->definition;
    type->definition = type;
    bool is_cpp = catalog_unit_of(type->catalog, &type->die)->is_cpp;
    GArray *named = unit_named(catalog_all_units(type->catalog), die_name(&type->die));
    for (guint i = 0; named && i < named->len; i++) {
        Dwarf_Die *die = &g_array_index(named, Dwarf_Die, i);
        struct type *other = strcmp(die_name(die), die_name(&type->die)) == 0 ? type_from(type->catalog, die) : NULL;
        if (other && is_cpp && type_name(other) == type_name(type))
            return type->definition = other;
        if (!other || is_cpp)
            continue;
        /* Two units of a C program may give one tag to different structs. */
        if (type->definition != type && type->definition->size != other->size)
            return type->definition = type;
        type->definition = other;
    }
    return type->definition;
}

/* Picks the typedef that names a type: the outermost public one for a scalar, and the innermost for other types. */
static bool find_typedef(struct type *type, Dwarf_Die *found)
{
    bool is_found = false;
    Dwarf_Die die = type->written;
    for (int depth = 0; depth < MAX_TYPE_DEPTH && die.addr != type->die.addr; depth++) {
        if (dwarf_tag(&die) == DW_TAG_typedef) {
            Dwarf_Die *scope = g_hash_table_lookup(catalog_unit_of(type->catalog, &die)->scopes, die.addr);
            bool is_public = die_name(&die)[0] != '_' && !strchr(die_name(&die), '<') && !scope;
            if (is_public || dwarf_tag(&type->die) != DW_TAG_base_type) {
                *found = die;
                is_found = true;
            }
            if (is_public && type->kind == TYPE_SCALAR)
                break;
        }
        if (!die_follow(&die, DW_AT_type, &die))
            break;
    }
    return is_found;
}

static void append_name(struct type *type, GString *out, int depth)
{
    Dwarf_Die named;
    struct type *target = type_target(type);
    if (!type || depth == MAX_TYPE_DEPTH) {
        g_string_append(out, "void");
    } else if (type->kind == TYPE_POINTER && type_is(target, TYPE_OTHER)) {
        g_string_append(out, find_typedef(type, &named) ? die_name(&named) : "function*");
    } else if (type->kind == TYPE_POINTER) {
        append_name(target, out, depth + 1);
        g_string_append(out, !out->len ? "" : type_is_reference(type) ? "&" : "*");
    } else if (type->kind == TYPE_ARRAY) {
        append_name(target, out, depth + 1);
        EACH_CHILD (bound, &type->die)
            if (out->len)
                g_string_append_printf(
                    out, "[%" G_GUINT64_FORMAT "]",
                    die_number(&bound, DW_AT_count, die_number(&bound, DW_AT_upper_bound, UINT64_MAX) + 1));
    } else if ((dwarf_tag(&type->die) == DW_TAG_base_type || !die_name(&type->die)[0]) && find_typedef(type, &named)) {
        catalog_append_qualified(type->catalog, &named, out);
    } else if (die_name(&type->die)[0]) {
        catalog_append_qualified(type->catalog, &type->die, out);
    }
}

const char *type_name(struct type *type)
{
    if (type && type->name)
        return type->name;
    g_autoptr(GString) name = g_string_new("");
    append_name(type, name, 0);
    return type ? type->name = spelling_normalize(name->str) : intern(name->str);
}

bool type_equals(struct type *a, struct type *b)
{
    for (int depth = 0; a && b && a->die.addr != b->die.addr && depth < MAX_TYPE_DEPTH; depth++) {
        if (a->kind != b->kind || (a->size && b->size && a->size != b->size))
            return false;
        if (a->kind != TYPE_POINTER && a->kind != TYPE_ARRAY)
            return type_name(type_from(a->catalog, &a->die))[0]
                       ? type_name(type_from(a->catalog, &a->die)) == type_name(type_from(b->catalog, &b->die))
                       : type_name(a) == type_name(b) && (type_name(a)[0] || a->kind == TYPE_OTHER);
        a = type_target(a);
        b = type_target(b);
    }
    return !a == !b;
}

static bool starts_with(struct type *outer, struct type *inner, int depth)
{
    if (!inner || type_equals(outer, inner))
        return true;
    if (!outer || depth == MAX_TYPE_DEPTH)
        return false;
    if (outer->kind == TYPE_SCALAR)
        return inner->kind == TYPE_SCALAR && outer->size == 1 && inner->size == 1;
    if (outer->kind == TYPE_POINTER)
        return inner->kind == TYPE_POINTER && !type_target(inner);
    if (outer->kind == TYPE_ARRAY)
        return starts_with(type_target(outer), inner, depth + 1);
    EACH_CHILD (part, &outer->die)
        if (die_is_part(&part) && die_part_offset(&part) == 0 &&
            starts_with(type_of(outer->catalog, &part), inner, depth + 1))
            return true;
    return false;
}

bool type_starts_with(struct type *outer, struct type *inner)
{
    return starts_with(outer, inner, 0);
}

bool type_is_flexible(struct type *type, uint64_t *payload_offset)
{
    *payload_offset = 0;
    for (int depth = 0; type_is(type, TYPE_RECORD) && depth < MAX_TYPE_DEPTH; depth++) {
        Dwarf_Die last = {0};
        EACH_CHILD (part, &type->die)
            if (die_is_part(&part))
                last = part;
        if (!last.addr || die_part_offset(&last) == UINT64_MAX)
            return false;
        *payload_offset += die_part_offset(&last);
        type = type_of(type->catalog, &last);
    }
    struct type *element = type_target(type);
    return *payload_offset > 0 && element && type->kind == TYPE_ARRAY && type->size <= element->size;
}

static struct type *member_named(struct type *record, const char *name, int depth)
{
    if (!record || !die_is_record(&record->die) || depth == MAX_TYPE_DEPTH)
        return NULL;
    struct type *inherited = NULL;
    EACH_CHILD (part, &record->die) {
        if (die_is_part(&part) && strcmp(die_name(&part), name) == 0)
            return type_of(record->catalog, &part);
        if (die_is_part(&part) && !die_name(&part)[0] && !inherited)
            inherited = member_named(type_of(record->catalog, &part), name, depth + 1);
    }
    return inherited;
}

struct type *type_member_named(struct type *record, const char *name)
{
    return member_named(record, name, 0);
}

static void pointers_at(struct member at, uint64_t offset, uint64_t stride, GArray *members, int depth)
{
    if (!at.type || depth == MAX_TYPE_DEPTH)
        return;
    if (at.type->kind == TYPE_POINTER && offset == 0 && stride == 0)
        g_array_append_val(members, at);
    struct type *element = at.type->kind == TYPE_ARRAY ? type_target(at.type) : NULL;
    /* Skips an indexed access based at an array's last element: it is more likely next[i - 1] on the following
     * member. */
    if (element && element->size &&
        !(stride && offset >= element->size && offset + element->size >= at.type->size &&
          at.type->size > element->size))
        pointers_at((struct member){element, at.name}, offset % element->size, stride % element->size ? stride : 0,
                    members, depth + 1);
    if (!die_is_record(&at.type->die))
        return;
    EACH_CHILD (part, &at.type->die) {
        struct type *type =
            die_is_part(&part) && die_part_offset(&part) <= offset ? type_of(at.type->catalog, &part) : NULL;
        bool is_open = type && type->kind == TYPE_ARRAY && type->size == 0;
        if (type && (is_open || offset - die_part_offset(&part) < type->size))
            pointers_at((struct member){type, die_name(&part)[0] ? die_name(&part) : at.name},
                        offset - die_part_offset(&part), stride, members, depth + 1);
    }
}

void type_pointers_at(struct type *type, uint64_t offset, uint64_t stride, GArray *members)
{
    pointers_at((struct member){type, NULL}, offset, stride, members, 0);
}
/* NOLINTEND(misc-no-recursion) */
