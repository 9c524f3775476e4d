/* Random chains of calls with frames of few sizes, so that an allocation's stack pointer and return address are
 * often those of an earlier one with different callers. */
#include "scenario.h"

#include <alloca.h>

static unsigned random_state = 1;

CALLED static unsigned choose(unsigned count)
{
    random_state = random_state * 1103515245 + 12345;
    return (random_state >> 16) % count;
}

typedef void step(unsigned depth);
static step plain_one, plain_other, stretchy, hollow;
static step *const steps[] = {plain_one, plain_other, stretchy, hollow};

#define GO_ON(depth)                                                                                                   \
    do {                                                                                                               \
        if (choose(3) == 0 || (depth) == 0)                                                                            \
            MARK(24);                                                                                                  \
        if ((depth) > 0)                                                                                               \
            steps[choose(4)]((depth)-1);                                                                               \
        KEEP(0);                                                                                                       \
    } while (0)

CALLED static void plain_one(unsigned depth)
{
    GO_ON(depth);
}

CALLED static void plain_other(unsigned depth)
{
    GO_ON(depth);
    random_state++;
}

/* Its size is known only from its frame pointer, and it leaves old return addresses lying in it. */
CALLED static void stretchy(unsigned depth)
{
    KEEP(alloca(16 * (size_t)(1 + choose(8))));
    GO_ON(depth);
}

CALLED static void hollow(unsigned depth)
{
    char untouched[64];
    KEEP(untouched);
    GO_ON(depth);
}

int main(void)
{
    for (int i = 0; i < 30000; i++)
        steps[choose(4)](choose(6));
    return 0;
}
