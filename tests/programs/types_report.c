/* A few typed allocations, for what the commands make of them. The tests edit copies of this file. */
#include <spall_alloc.h>
#include <stdlib.h>

struct Node {
    long key, value;
};
struct Leaf {
    double low, high;
};

struct Node *volatile last_node;
struct Leaf *volatile last_leaf;
void *volatile last;
volatile int twelve = 12;

static void one_node(void)
{
    struct Node *node = malloc(sizeof *node);
    last = node;
}

static void same_length(void)
{
    struct Node *dozen = malloc(twelve * sizeof *dozen);
    last = dozen;
}

static void any_length(int length)
{
    struct Node *some = malloc(length * sizeof *some);
    last = some;
    free(some);
}

static void only_in_the_source(void)
{
    last = malloc(sizeof(struct Leaf));
}

static void tagged(void)
{
    last_node = spall_malloc_typed(1, sizeof(struct Node), "Tagged");
}

int main(int argc, char **argv)
{
    for (int i = 0; i < 3; i++) {
        one_node();
        same_length();
    }
    for (int length = 1; length <= (argc > 1 ? strtol(argv[1], NULL, 10) : 20); length++)
        any_length(length);
    only_in_the_source();
    tagged();
    return 0;
}
