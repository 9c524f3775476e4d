/* One site that allocates 640 bytes of leaves, 240 of branches and 120 of no known type. */
#include <stdlib.h>

struct Object {
    long kind;
};
struct Leaf {
    struct Object object;
    double value;
};
struct Branch {
    struct Object object;
    struct Object *left, *right;
};

static void *volatile kept;

__attribute__((noinline)) struct Object *new_object(size_t size)
{
    struct Object *object = malloc(size);
    object->kind = (long)size;
    kept = object;
    return object;
}

int main(void)
{
    for (int i = 0; i < 40; i++) {
        struct Leaf *leaf = (struct Leaf *)new_object(sizeof *leaf);
        leaf->value = i;
        free(leaf);
    }
    for (int i = 0; i < 10; i++) {
        struct Branch *branch = (struct Branch *)new_object(sizeof *branch);
        branch->left = branch->right = NULL;
    }
    new_object(120);
    return 0;
}
