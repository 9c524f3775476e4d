/* Built for Windows and never run: test_pe_files.py asks about the addresses of its calls. */
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

struct Node {
    struct Node *next;
    double weights[5];
};
struct Point {
    float x, y, z;
};

struct Node *last_node;
struct Point *last_points;

static inline __attribute__((always_inline)) void inlined(void)
{
    last_node = malloc(sizeof *last_node);
    last_node->next = NULL;
}

NOINLINE void exported(void)
{
    inlined();
}

/* Its arguments are in the registers of Windows' convention. */
static NOINLINE void *hidden(const char *reason, size_t size)
{
    void *block = calloc(1, size);
    if (!block)
        exit(reason[0]);
    return block;
}

/* The frame is large enough for a stack probe. */
NOINLINE void make_points(int count)
{
    char reason[10000] = {(char)count};
    last_points = hidden(reason, (size_t)count * sizeof *last_points);
    last_points->x = 0;
}

int main(int argc, char **argv)
{
    (void)argv;
    exported();
    make_points(argc);
    return 0;
}
