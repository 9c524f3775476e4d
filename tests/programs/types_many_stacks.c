/* Returns blocks through 2^15 different stacks, and through some of them to typed callers. There are more stacks than
 * the command keeps inference states or unknown types for. */
#include <stdlib.h>

enum { LEVELS = 15 };

struct Node {
    long key, value;
};
struct Leaf {
    double low, high;
};

static void *branch(size_t size, unsigned path, int levels)
{
    if (levels == 0)
        return malloc(size);
    if (path & 1) {
        void *left = branch(size, path >> 1, levels - 1);
        return left;
    }
    void *right = branch(size, path >> 1, levels - 1);
    return right;
}

static void untyped(unsigned path)
{
    free(branch(16, path, LEVELS));
}

static void node(unsigned path)
{
    struct Node *node = branch(sizeof *node, path, LEVELS);
    free(node);
}

static void leaf(unsigned path)
{
    struct Leaf *leaf = branch(sizeof *leaf, path, LEVELS);
    free(leaf);
}

int main(void)
{
    for (unsigned path = 0; path < 1U << LEVELS; path++) {
        untyped(path);
        if (path % 64 == 0)
            node(path);
        if (path % 128 == 1)
            leaf(path);
    }
    return 0;
}
