/* Represents DWARF types, with typedefs and qualifiers resolved. NULL means void, and every function here accepts it.
 * Types are owned by their catalog. */
#pragma once

#include "tool/types/catalog.h"

enum type_kind { TYPE_SCALAR, TYPE_POINTER, TYPE_ARRAY, TYPE_RECORD, TYPE_UNION, TYPE_OTHER };

struct type {
    struct catalog *catalog;
    Dwarf_Die written, die; /* before and after resolving typedefs */
    enum type_kind kind;
    uint64_t size; /* 0 if it is only declared */
    const char *name;
    struct type *definition;

    /* Caches for type.c. */
    struct type *target, *resolved;
    struct part *parts;
    guint part_count;
    bool has_target, has_parts;
};

/* A member or base class that takes room in each object. */
struct part {
    struct type *type;
    const char *name; /* "" if it has none */
    uint64_t offset;  /* UINT64_MAX for a virtual base or a bit field */
};

struct type *type_from(struct catalog *catalog, Dwarf_Die *die);
/* The type of a variable or member, or the return type of a function. */
struct type *type_of(struct catalog *catalog, Dwarf_Die *die);

/* What a pointer points to, or the innermost element of an array; otherwise NULL. */
struct type *type_target(struct type *type);
/* The same as type_target for a pointer, and NULL for all else. */
struct type *type_pointee(struct type *type);
/* The parts of a struct, class or union, in order. Any other type has none. */
const struct part *type_parts(struct type *type, guint *count);
/* The type itself, or its definition in another unit if it is only declared here. */
struct type *type_defined(struct type *type);

/* Interned. A struct is named by its tag if it has one. "" for a type without any name. */
const char *type_name(struct type *type);

static inline bool type_is(const struct type *type, enum type_kind kind)
{
    return type && type->kind == kind;
}

static inline bool type_is_byte(const struct type *type)
{
    return type_is(type, TYPE_SCALAR) && type->size == 1;
}

/* A C++ reference is stored like a pointer, so its kind is TYPE_POINTER. */
static inline bool type_is_reference(struct type *type)
{
    return type_is(type, TYPE_POINTER) && dwarf_tag(&type->die) != DW_TAG_pointer_type;
}

/* The type that a name of this type has in an expression: T for T &. */
static inline struct type *type_without_reference(struct type *type)
{
    return type_is_reference(type) ? type_target(type) : type;
}

bool type_equals(struct type *a, struct type *b);
/* Whether a pointer to `outer` is also a pointer to `inner`: it is the same, or starts with one. */
bool type_starts_with(struct type *outer, struct type *inner);
/* Whether the struct ends in a flexible or one-element array. If so, sets the offset of that array. */
bool type_is_flexible(struct type *type, uint64_t *payload_offset);

struct member {
    struct type *type;
    const char *name; /* or NULL */
};

/* The member of that name, also in anonymous members and base classes. */
struct type *type_member_named(struct type *record, const char *name);

/* Appends to an array of struct member each pointer that lies at `offset` plus any multiple of `stride`. There are
 * several in a union. */
void type_pointers_at(struct type *type, uint64_t offset, uint64_t stride, GArray *members);
