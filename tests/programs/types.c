/* Allocations in C whose types are known. */
/* NOLINTBEGIN(bugprone-sizeof-expression, bugprone-suspicious-realloc-usage, clang-analyzer-*) */
#include <stdint.h>
#include <stdio.h>
#include <wchar.h>

#include "types.h"

typedef struct Node {
    struct Node *left, *right;
    long key;
    double weight;
    char tag[16];
} Node;
/* As large as a Node. */
struct Matrix {
    double cells[6];
};
typedef struct {
    float x, y, z;
} Vec3;
struct Message {
    int kind;
    size_t length;
    char text[];
};
struct Table {
    size_t count;
    Node *rows[];
};
struct OldString {
    int length;
    char text[1];
};
struct Packet {
    uint32_t id, length;
    void *owner;
};
struct Object {
    int kind;
    struct Object *next;
};
struct Text {
    struct Object object;
    char *bytes;
    size_t length;
};
struct Scene {
    int count;
    Node *root;
    Vec3 *points;
    struct {
        struct Matrix *view;
    } camera;
    Node *slots[4];
    Node **index;
    char *name;
};
union Value {
    long number;
    double real;
    char bytes[24];
};
enum Colour { RED, GREEN };
static Node *first_node;
static struct Matrix *matrices[8];
static struct Scene the_scene;
static struct Scene *volatile scene = &the_scene;

static NOINLINE void *checked(size_t size)
{
    void *block = malloc(size);
    if (!block)
        abort();
    return block;
}

static NOINLINE void *forwarded(size_t size)
{
    return malloc(size);
}

static NOINLINE void *zeroed(size_t count, size_t size)
{
    void *block = checked(count * size);
    memset(block, 0, count * size);
    return block;
}

static NOINLINE void *resized(void *old, size_t size)
{
    void *block = realloc(old, size ? size : 1);
    if (!block) {
        perror("realloc");
        exit(1);
    }
    return block;
}

static inline void *inlined(size_t size)
{
    char *block = malloc(size);
    if (!block)
        abort();
    return block;
}

static NOINLINE Node *make_node(void)
{
    return malloc(sizeof(Node));
}

static NOINLINE struct Object *make_object(size_t size, int kind)
{
    struct Object *object = malloc(size);
    object->kind = kind;
    return object;
}

static NOINLINE void give_vector(Vec3 **out)
{
    *out = malloc(sizeof **out);
}

static NOINLINE void take_matrix(struct Matrix *matrix)
{
    matrix->cells[1] = three;
    keep(matrix);
}

static void *(*volatile allocate)(size_t) = malloc;

#define NEW(type) ((type *)malloc(sizeof(type)))

SITE(by_variable, "Node")
{
    Node *node = malloc(sizeof *node);
    node->key = three;
    keep(node);
}

SITE(by_tag, "Matrix")
{
    struct Matrix *matrix = malloc(sizeof(struct Matrix));
    matrix->cells[2] = three;
    keep(matrix);
}

SITE(by_typedef, "Vec3")
{
    Vec3 *point = (Vec3 *)malloc(sizeof(Vec3));
    point->x = 1;
    keep(point);
}

SITE(cleared, "Node")
{
    Node *node = calloc(1, sizeof *node);
    node->weight = three;
    keep(node);
}

SITE(cleared_by_hand, "Scene")
{
    struct Scene *fresh = malloc(sizeof *fresh);
    memset(fresh, 0, sizeof *fresh);
    keep(fresh);
}

SITE(of_union, "Value")
{
    union Value *value = malloc(sizeof *value);
    value->number = three;
    keep(value);
}

SITE(of_scalar, "double")
{
    double *real = malloc(sizeof *real);
    *real = three;
    keep(real);
}

SITE(of_enums, "Colour[3]")
{
    enum Colour *colours = malloc(three * sizeof *colours);
    keep(colours);
}

SITE(fixed_array, "Node[12]")
{
    Node *nodes = malloc(12 * sizeof *nodes);
    keep(nodes);
}

SITE(varying_array, "Node[12]")
{
    Node *nodes = malloc(twelve * sizeof *nodes);
    nodes[1].key = 1;
    keep(nodes);
}

SITE(cleared_array, "Vec3[12]")
{
    Vec3 *points = calloc(twelve, sizeof(Vec3));
    keep(points);
}

SITE(one_more, "Vec3[4]")
{
    size_t size = (three + 1) * sizeof(Vec3);
    Vec3 *points = malloc(size);
    keep(points);
}

SITE(integers, "int[12]")
{
    int *numbers = malloc(twelve * sizeof(int));
    keep(numbers);
}

SITE(sized_integers, "uint16_t[36]")
{
    uint16_t *numbers = malloc(sizeof *numbers * twelve * three);
    keep(numbers);
}

SITE(pointers, "Node*[3]")
{
    Node **list = malloc(three * sizeof *list);
    keep(list);
}

SITE(rows, "double*[3] | double[12]")
{
    int count = three;
    double **grid = malloc(count * sizeof *grid);
    for (int i = 0; i < count; i++)
        grid[i] = calloc(twelve, sizeof **grid);
    keep(grid);
}

SITE(bytes, "char[]")
{
    char *buffer = malloc(twelve + 1);
    keep(buffer);
}

SITE(flexible, "Message")
{
    struct Message *message = malloc(sizeof *message + twelve);
    message->kind = 1;
    keep(message);
}

SITE(flexible_fixed, "Message")
{
    struct Message *message = malloc(sizeof *message + 32);
    message->kind = 2;
    keep(message);
}

SITE(flexible_pointers, "Table | Node")
{
    struct Table *table = malloc(sizeof *table + three * sizeof(Node *));
    table->rows[zero] = malloc(sizeof(Node));
    keep(table);
}

SITE(old_flexible, "OldString")
{
    struct OldString *string = malloc(sizeof *string + twelve);
    string->length = 12;
    keep(string);
}

SITE(payload, "Packet")
{
    struct Packet *packet = malloc(sizeof *packet + twelve * three);
    packet->id = 1;
    keep(packet);
}

SITE(fixed_payload, "Packet")
{
    struct Packet *packet = malloc(sizeof *packet + 64);
    scene->name = (char *)(packet + 1);
    keep(packet);
}

SITE(grown, "Vec3[3] | Vec3[12]")
{
    Vec3 *points = malloc(three * sizeof *points);
    keep(points);
    points = realloc(points, twelve * sizeof *points);
    keep(points);
}

SITE(doubled, "long[4] | long[8] | long[16]")
{
    long *items = NULL;
    size_t capacity = 0;
    for (size_t count = 0; count < (size_t)twelve; count++) {
        if (count == capacity) {
            capacity = capacity ? 2 * capacity : 4;
            items = realloc(items, capacity * sizeof *items);
        }
        items[count] = 1;
    }
    keep(items);
}

SITE(grown_field, "Vec3[12]")
{
    struct Scene *own = scene;
    own->points = reallocarray(NULL, twelve, sizeof *own->points);
}

SITE(into_field, "Node")
{
    scene->root = malloc(sizeof(Node));
}

SITE(into_inner_field, "Matrix")
{
    scene->camera.view = malloc(sizeof *scene->camera.view);
}

SITE(into_element, "Node")
{
    scene->slots[three] = malloc(sizeof(Node));
}

SITE(into_chain, "Node | Node")
{
    struct Scene *own = scene;
    own->root = calloc(1, sizeof(Node));
    keep(own);
    own->root->right = malloc(sizeof(Node));
}

SITE(into_index, "Node*[12] | Node")
{
    struct Scene *own = scene;
    own->index = calloc(twelve, sizeof(Node *));
    keep(own);
    own->index[three] = malloc(sizeof(Node));
}

SITE(into_global, "Node")
{
    first_node = malloc(sizeof *first_node);
    keep(&first_node);
}

SITE(into_global_array, "Matrix")
{
    matrices[three] = malloc(sizeof *matrices[0]);
    keep(matrices);
}

SITE(into_local_struct, "Vec3[3]")
{
    struct Scene local = {0};
    local.points = malloc(three * sizeof(Vec3));
    keep(&local);
}

SITE(through_parameter, "Vec3")
{
    Vec3 *point;
    give_vector(&point);
    keep(point);
}

SITE(by_return_type, "Node")
{
    keep(make_node());
}

SITE(by_argument, "Matrix")
{
    take_matrix(malloc(sizeof(struct Matrix)));
    keep(NULL);
}

SITE(by_macro, "Vec3")
{
    Vec3 *point = NEW(Vec3);
    point->y = 2;
    keep(point);
}

SITE(wrapped, "Node")
{
    Node *node = checked(sizeof *node);
    keep(node);
}

SITE(wrapped_other, "Matrix")
{
    struct Matrix *matrix = checked(sizeof *matrix);
    matrix->cells[0] = 1;
    keep(matrix);
}

SITE(wrapped_by_jump, "Vec3[12]")
{
    Vec3 *points = forwarded(twelve * sizeof *points);
    keep(points);
}

SITE(wrapped_twice, "Node[3]")
{
    Node *nodes = zeroed(three, sizeof *nodes);
    keep(nodes);
}

SITE(wrapped_realloc, "float[12]")
{
    float *reals = resized(NULL, twelve * sizeof *reals);
    keep(reals);
}

SITE(wrapped_inline, "Packet")
{
    struct Packet *packet = inlined(sizeof *packet);
    packet->id = 7;
    keep(packet);
}

SITE(wrapped_flexible, "Message")
{
    struct Message *message = checked(sizeof *message + three);
    keep(message);
}

SITE(wrapped_into_field, "Node")
{
    scene->root = checked(sizeof(Node));
}

SITE(derived, "Text")
{
    struct Text *text = (struct Text *)make_object(sizeof *text, three);
    text->length = 1;
    keep(text);
}

SITE(by_function_pointer, "Node")
{
    Node *node = allocate(sizeof *node);
    keep(node);
}

SITE(aligned, "Matrix[12]")
{
    struct Matrix *block = aligned_alloc(64, twelve * sizeof *block);
    keep(block);
}

SITE(aligned_by_pointer, "float[12]")
{
    float *reals;
    if (posix_memalign((void **)&reals, 64, twelve * sizeof *reals) == 0)
        keep(reals);
}

SITE(copied_string, "char[]")
{
    keep(strdup("forty-seven characters and a zero make one Node"));
}

SITE(copied_prefix, "char[]")
{
    keep(strndup("some text", three));
}

SITE(copied_wide, "wchar_t[]")
{
    keep(wcsdup(L"wide"));
}

SITE(printed, "char[]")
{
    char *text;
    if (asprintf(&text, "%d", twelve) > 0)
        keep(text);
}

struct Apple {
    long a, b, c, d, e;
};

struct Pear {
    double a, b, c, d, e;
};

static NOINLINE void either(int is_apple)
{
    if (is_apple) {
        struct Apple *apple = malloc(sizeof *apple);
        keep(apple);
    } else {
        struct Pear *pear = malloc(sizeof *pear);
        keep(pear);
    }
    keep(NULL);
}

static NOINLINE void either_unnamed(int is_apple)
{
    if (is_apple)
        keep(malloc(sizeof(struct Apple)));
    else
        keep(malloc(sizeof(struct Pear)));
    keep(&kept);
}

static NOINLINE void either_size(int is_one)
{
    if (is_one) {
        Vec3 *point = malloc(sizeof *point);
        keep(point);
    } else {
        Node *node = malloc(sizeof *node);
        keep(node);
    }
    keep(NULL);
}

static NOINLINE struct Apple *make_apple(void)
{
    struct Apple *apple = calloc(1, sizeof *apple);
    keep(apple);
    return apple;
}

static NOINLINE struct Pear *make_pear(void)
{
    struct Pear *pear = calloc(1, sizeof *pear);
    keep(pear);
    return pear;
}

static struct Apple *pick_apple(void)
{
    return malloc(sizeof(struct Apple));
}

static struct Pear *pick_pear(void)
{
    return malloc(sizeof(struct Pear));
}

static NOINLINE void pick(int is_apple)
{
    keep(is_apple ? (void *)pick_apple() : (void *)pick_pear());
    keep(NULL);
}

static NOINLINE void *from_arena(size_t size)
{
    static char *next;
    static size_t left;
    if (left < size) {
        left = size > 4800 ? size : 4800;
        next = malloc(left);
    }
    next += size;
    left -= size;
    return next - size;
}

static NOINLINE void *with_header(size_t size)
{
    size_t *header = malloc(sizeof *header + size);
    *header = size;
    return header + 1;
}

TRAP(merged_first, "Apple")
{
    either(three);
}

TRAP(merged_second, "Pear")
{
    either(zero);
}

TRAP(merged_unnamed_first, "Apple")
{
    either_unnamed(three);
}

TRAP(merged_unnamed_second, "Pear")
{
    either_unnamed(zero);
}

TRAP(merged_size_first, "Vec3")
{
    either_size(three);
}

TRAP(merged_size_second, "Node")
{
    either_size(zero);
}

TRAP(merged_inlined_first, "Apple")
{
    pick(three);
}

TRAP(merged_inlined_second, "Pear")
{
    pick(zero);
}

TRAP(folded_first, "Apple")
{
    keep(make_apple());
}

TRAP(folded_second, "Pear")
{
    keep(make_pear());
}

TRAP(buffer_of_struct_size, "char[48]")
{
    char *buffer = malloc(48);
    buffer[0] = 0;
    keep(buffer);
}

TRAP(buffer_sized_by_struct, "char[48]")
{
    char *buffer = malloc(sizeof(Node));
    buffer[1] = 0;
    keep(buffer);
}

TRAP(buffer_seen_as_struct, "char[48]")
{
    char *buffer = malloc(48);
    buffer[2] = 0;
    take_matrix((struct Matrix *)buffer);
    keep(buffer);
}

TRAP(untyped_of_struct_size, "")
{
    keep(malloc(48));
    keep(NULL);
}

TRAP(cast_to_base, "Text")
{
    struct Object *object = malloc(sizeof(struct Text));
    object->kind = 3;
    keep(object);
}

TRAP(cast_to_stranger, "Node")
{
    Node *node = malloc(sizeof *node);
    node->key = 5;
    take_matrix((struct Matrix *)node);
    keep(node);
}

TRAP(arena_chunk, "char[]")
{
    Node *nodes = from_arena(three * sizeof *nodes);
    keep(nodes);
}

TRAP(hidden_header, "")
{
    long *numbers = with_header(three * sizeof *numbers);
    keep(numbers);
}

TRAP(header_as_large_as_its_items, "Packet")
{
    struct Packet *packet = malloc(sizeof *packet + twelve * sizeof(struct Object));
    packet->id = 9;
    keep(packet);
}

TRAP(struct_that_dwarf_leaves_out, "Pair")
{
    struct Pair {
        struct Object first, second;
    };
    struct Object *object = malloc(sizeof(struct Pair));
    object->kind = 4;
    keep(object);
}

static NOINLINE void take_shorts(uint16_t *shorts)
{
    shorts[three] = 1;
    keep(shorts);
}

static NOINLINE void *reinterpreted(int is_wide)
{
    unsigned char *bytes = malloc(2 * twelve);
    if (is_wide)
        take_shorts((uint16_t *)bytes);
    return bytes;
}

TRAP(cast_on_another_path, "unsigned char[]")
{
    unsigned char *bytes = reinterpreted(zero);
    keep(bytes);
}
static inline void *cleared_or_abort(size_t size)
{
    void *block = calloc(1, size);
    if (!block)
        abort();
    return block;
}

static NOINLINE void either_wrapped(int is_apple)
{
    if (is_apple)
        keep(cleared_or_abort(6 * sizeof(struct Apple)));
    else
        keep(cleared_or_abort(6 * sizeof(float)));
}

TRAP(merged_wrapped_first, "Apple[6]")
{
    either_wrapped(three);
}

TRAP(merged_wrapped_second, "float[6]")
{
    either_wrapped(zero);
}

static void either_block(int kind)
{
    switch (kind) {
    case 0: {
        struct Apple *apples = malloc(7 * sizeof *apples);
        keep(apples);
    } break;
    case 3: {
        struct Pear *pears = malloc(7 * sizeof *pears);
        keep(pears);
    } break;
    default:
        break;
    }
}

TRAP(merged_then_inlined_first, "Apple[7]")
{
    either_block(zero);
    keep(sites);
}

TRAP(merged_then_inlined_second, "Pear[7]")
{
    either_block(three);
}

NOINLINE void *any_apple(void)
{
    return checked(sizeof(struct Apple));
}

NOINLINE void *any_pear(void)
{
    return checked(sizeof(struct Pear));
}

static NOINLINE void either_helper(int is_apple)
{
    if (is_apple)
        keep(any_apple());
    else
        keep(any_pear());
    keep(matrices);
}

TRAP(redirected_first, "Apple")
{
    either_helper(three);
}

TRAP(redirected_second, "Pear")
{
    either_helper(zero);
}

static NOINLINE char *old_style(unsigned size)
{
    char *block = malloc(size);
    if (!block)
        abort();
    return block;
}

SITE(wrapped_as_characters, "Packet")
{
    struct Packet *packet = (struct Packet *)old_style(sizeof *packet);
    packet->id = 11;
    keep(packet);
}

static struct Vector {
    char *items;
    uint8_t *raw_items;
    size_t item_size;
} the_vector, *volatile vector = &the_vector;

NOINLINE void vector_init(struct Vector *own, size_t count, size_t item_size)
{
    own->items = calloc(count, item_size);
    own->item_size = item_size;
}

TRAP(generic_vector, "Vec3[12]")
{
    vector_init(vector, 12, sizeof(Vec3));
}

TRAP(generic_vector_grown, "Vec3[3]")
{
    struct Vector *own = vector;
    size_t size = three * own->item_size;
    own->raw_items = resized(NULL, size);
}

TRAP(generic_vector_of_known_size, "Vec3[3]")
{
    struct Vector *own = vector;
    own->items = malloc((size_t)three * 12);
}

SITE(text_in_member, "char[]")
{
    struct Scene *own = scene;
    own->name = malloc(2 * (size_t)twelve);
}

NOINLINE void *grow_array(void *old, const volatile int *count, size_t item_size)
{
    return resized(old, (size_t)*count * item_size);
}

SITE(bytes_from_a_generic_wrapper, "char[]")
{
    struct Scene *own = scene;
    own->name = grow_array(NULL, &twelve, 1);
}

SITE(pixels, "unsigned char[]")
{
    unsigned char *image = calloc(twelve, three);
    keep(image);
}

TRAP(arena_page, "Object")
{
    struct Object *page = malloc(4096);
    page->kind = sizeof *page;
    keep(page);
}

TRAP(arena_pages, "Packet")
{
    struct Packet *page = malloc((size_t)three * 4096);
    page->length = sizeof *page;
    keep(page);
}

TRAP(two_arrays, "")
{
    size_t count = twelve;
    float *weights = malloc(count * (sizeof(float) + sizeof(int)));
    int *ids = (int *)(weights + count);
    keep(weights);
    keep(ids);
}
/* NOLINTEND(bugprone-sizeof-expression, bugprone-suspicious-realloc-usage, clang-analyzer-*) */
