/* Allocates more different things than other tools can take. */
#include "scenario.h"

/* Every path from the top to depth 0 is another stack. */
CALLED static void branch(int depth, unsigned path)
{
    if (depth == 0) {
        KEEP(malloc(path == 0 ? 1000000 : 24));
        return;
    }
    branch(depth - 1, 2 * path);
    branch(depth - 1, 2 * path + 1);
    KEEP(0);
}

CALLED static void stacks(void)
{
    branch(14, 0);
}

CALLED static void dive(int depth)
{
    if (depth > 0)
        dive(depth - 1);
    else
        branch(13, 0);
    KEEP(0);
}

CALLED static void deep_stacks(void)
{
    dive(600);
}

struct point {
    double x, y;
};

CALLED static void lengths(void)
{
    for (size_t length = 1; length <= 17000; length++) {
        struct point *points = malloc(length * sizeof *points);
        KEEP(points);
        free(points);
    }
}

CALLED static void recurse(int depth)
{
    if (depth > 0)
        recurse(depth - 1);
    MARK(1000 + (size_t)depth);
}

CALLED static void recursion(void)
{
    recurse(600);
}

UNTRACED int main(int count, char **given)
{
    CHECK(count > 1);
    arguments = given;
    SCENARIO(stacks)
    SCENARIO(deep_stacks)
    SCENARIO(lengths)
    SCENARIO(recursion)
    return 0;
}
