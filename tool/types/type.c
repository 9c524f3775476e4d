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
    *type = (struct type){.catalog = catalog, .written = *die, .die = peeled, .kind = kind_of(&peeled)};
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
    if (!type || (type->kind != TYPE_POINTER && type->kind != TYPE_ARRAY))
        return NULL;
    if (!type->has_target)
        type->target = type_of(type->catalog, &type->die);
    type->has_target = true;
    return type->target;
}

/* The same type as if it were written without typedefs. */
static struct type *resolved(struct type *type)
{
    if (!type->resolved)
        type->resolved = type_from(type->catalog, &type->die);
    return type->resolved;
}

static void read_parts(struct type *record)
{
    GArray *parts = g_array_new(FALSE, FALSE, sizeof(struct part));
    EACH_CHILD (die, &record->die)
        if (die_is_part(&die))
            g_array_append_vals(
                parts, &(struct part){type_of(record->catalog, &die), die_name(&die), die_part_offset(&die)}, 1);
    record->has_parts = true;
    record->part_count = parts->len;
    g_ptr_array_add(record->catalog->owned, record->parts = (void *)g_array_free(parts, FALSE));
}

const struct part *type_parts(struct type *type, guint *count)
{
    struct type *record = type_is(type, TYPE_RECORD) || type_is(type, TYPE_UNION) ? resolved(type) : NULL;
    if (record && !record->has_parts)
        read_parts(record);
    *count = record ? record->part_count : 0;
    return record ? record->parts : NULL;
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
            return type_name(resolved(a))[0]
                       ? type_name(resolved(a)) == type_name(resolved(b))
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
    guint count;
    const struct part *parts = type_parts(outer, &count);
    for (guint i = 0; i < count; i++)
        if (parts[i].offset == 0 && starts_with(parts[i].type, inner, depth + 1))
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
        guint count;
        const struct part *parts = type_parts(type, &count);
        if (count == 0 || parts[count - 1].offset == UINT64_MAX)
            return false;
        *payload_offset += parts[count - 1].offset;
        type = parts[count - 1].type;
    }
    struct type *element = type_target(type);
    return *payload_offset > 0 && element && type->kind == TYPE_ARRAY && type->size <= element->size;
}

static struct type *member_named(struct type *record, const char *name, int depth)
{
    struct type *inherited = NULL;
    guint count;
    const struct part *parts = type_parts(record, &count);
    for (guint i = 0; i < count && depth < MAX_TYPE_DEPTH; i++) {
        if (strcmp(parts[i].name, name) == 0)
            return parts[i].type;
        if (!parts[i].name[0] && !inherited)
            inherited = member_named(parts[i].type, name, depth + 1);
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
    guint count;
    const struct part *parts = type_parts(at.type, &count);
    for (guint i = 0; i < count; i++) {
        struct type *type = parts[i].offset <= offset ? parts[i].type : NULL;
        bool is_open = type && type->kind == TYPE_ARRAY && type->size == 0;
        if (type && (is_open || offset - parts[i].offset < type->size))
            pointers_at((struct member){type, parts[i].name[0] ? parts[i].name : at.name}, offset - parts[i].offset,
                        stride, members, depth + 1);
    }
}

void type_pointers_at(struct type *type, uint64_t offset, uint64_t stride, GArray *members)
{
    pointers_at((struct member){type, NULL}, offset, stride, members, 0);
}
/* NOLINTEND(misc-no-recursion) */
