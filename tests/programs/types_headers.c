/* Allocations through constructors that return a common header, as in interpreters. */
/* NOLINTBEGIN(clang-analyzer-*) */
#include <stddef.h>
#include <stdint.h>

#include "types.h"

#define HEADER                                                                                                         \
    struct Header *next;                                                                                               \
    unsigned char tag, mark
struct Header {
    HEADER;
};
struct Table {
    HEADER;
    int count;
    double *values;
    struct Table *parent;
};
/* As large as a Table. */
struct Upvalue {
    HEADER;
    double *place, closed;
};
struct String {
    HEADER;
    size_t length;
    char text[1];
};
struct Fiber {
    struct Header header;
    double stack[20];
};
struct Value {
    double number;
    int tag;
};
struct Heap {
    void *(*reallocate)(void *context, void *block, size_t old_size, size_t size);
    void *context;
    struct Header *all;
};
struct Class {
    size_t size, prefix;
};

static void *reallocate(void *context, void *block, size_t old_size, size_t size)
{
    (void)context, (void)old_size;
    return realloc(block, size);
}

static struct Heap the_heap = {reallocate, NULL, NULL};
static struct Heap *volatile heap = &the_heap;

NOINLINE void *heap_resize(struct Heap *from, void *block, size_t old_size, size_t size)
{
    void *resized = from->reallocate(from->context, block, old_size, size);
    if (!resized)
        abort();
    return resized;
}

NOINLINE struct Header *new_object(struct Heap *from, size_t size)
{
    struct Header *object = heap_resize(from, NULL, 0, size);
    object->next = from->all;
    from->all = object;
    return object;
}

NOINLINE struct Header *new_object_at(struct Heap *from, size_t size, size_t offset)
{
    char *start = heap_resize(from, NULL, 0, size);
    struct Header *object = (struct Header *)(start + offset);
    object->next = from->all;
    from->all = object;
    return object;
}

NOINLINE struct Header *new_object_through_bytes(size_t size)
{
    char *start = malloc(size);
    struct Header *object = (struct Header *)start;
    object->tag = 1;
    return object;
}

NOINLINE struct Header *new_instance(const volatile struct Class *class)
{
    size_t prefix = class->prefix;
    char *start = calloc(1, prefix + class->size);
    return (struct Header *)(start + prefix);
}

SITE(repeated_members, "Table")
{
    struct Header *object = new_object(heap, sizeof(struct Table));
    struct Table *table = (struct Table *)object;
    table->count = three;
    keep(table);
}

SITE(repeated_members_of_equal_size, "Upvalue")
{
    struct Upvalue *upvalue = (struct Upvalue *)new_object(heap, sizeof *upvalue);
    upvalue->place = &upvalue->closed;
    keep(upvalue);
}

SITE(with_text, "String")
{
    size_t length = twelve;
    struct String *string = (struct String *)new_object(heap, offsetof(struct String, text) + length + 1);
    string->length = length;
    keep(string);
}

SITE(array_through_function_pointer, "Value[12]")
{
    struct Value *values = heap_resize(heap, NULL, 0, twelve * sizeof *values);
    keep(values);
}

SITE(at_offset_zero, "Table")
{
    struct Table *table = (struct Table *)new_object_at(heap, sizeof *table, 0);
    table->count = twelve;
    keep(table);
}

SITE(at_offset, "Fiber")
{
    struct Fiber *fiber = (struct Fiber *)new_object_at(heap, 8 + sizeof *fiber, 8);
    fiber->stack[0] = three;
    keep(fiber);
}

SITE(through_bytes, "Upvalue")
{
    struct Upvalue *upvalue = (struct Upvalue *)new_object_through_bytes(sizeof *upvalue);
    upvalue->closed = three;
    keep(upvalue);
}

SITE(after_unknown_prefix, "Table")
{
    static const struct Class class = {sizeof(struct Table), 16};
    struct Table *table = (struct Table *)new_instance(&class);
    table->parent = table;
    keep(table);
}

TRAP(header_after_unknown_prefix, "Upvalue")
{
    static const struct Class class = {sizeof(struct Upvalue), 0};
    struct Header *object = new_instance(&class);
    object->mark = 2;
    keep(object);
}

TRAP(as_large_as_five_headers, "")
{
    struct Header *object = new_object(heap, 80);
    object->mark = 1;
    keep(object);
}

TRAP(bytes_divided_into_arrays, "")
{
    size_t count = twelve;
    char *bytes = malloc(count * (sizeof(double) + 1) + 8);
    struct Table *table = (struct Table *)heap->all;
    table->values = (double *)(bytes + count + 4);
    keep(bytes);
}

TRAP(bytes_to_align, "Value[12]")
{
    char *bytes = malloc(twelve * sizeof(struct Value) + 63);
    struct Value *values = (struct Value *)(((uintptr_t)bytes + 63) & ~(uintptr_t)63);
    keep(values);
    keep(bytes);
}

TRAP(bytes_linked_into_a_list, "")
{
    size_t slot_size = 2 * twelve;
    char *slots = malloc(three * slot_size);
    *(void **)slots = slots + slot_size;
    keep(slots);
}

TRAP(struct_inside_a_packet, "")
{
    unsigned char *packet = calloc(1, 8 + 10 * sizeof(struct Value));
    struct Value *value = (struct Value *)(packet + 8);
    value->tag = three;
    keep(value);
    keep(packet);
}

NOINLINE void *carve(size_t size)
{
    char *chunk = malloc(size > 4096 ? size + 16 : 4112);
    keep(chunk);
    return chunk + 16;
}

TRAP(first_in_a_chunk, "")
{
    struct String *string = carve(sizeof *string + twelve);
    string->length = 1;
    keep(string);
}
/* NOLINTEND(clang-analyzer-*) */
