/* Random call trees, deep and dense enough to fill a screen at any zoom, that allocate at every depth.
 * usage: forest CALLS ALLOCATIONS */
#include <spall_alloc.h>

#define UNTRACED __attribute__((no_instrument_function))

enum { FUNCTIONS = 16, MAX_DEPTH = 40, SLOTS = 1 << 15 };

static long calls, allocations, wanted_calls, wanted_allocations;
static void *slots[SLOTS];
static void (*const functions[FUNCTIONS])(int);
static const char *const types[] = {"Node", "Edge", "Text", "Mesh", "Task", "Item", "Path", "Cell", "Rule", "Page"};

UNTRACED static unsigned below(unsigned limit)
{
    static unsigned long state = 1;
    state = state * 6364136223846793005ul + 1442695040888963407ul;
    return (unsigned)(state >> 33) % limit;
}

UNTRACED static inline __attribute__((always_inline)) void grow(int depth)
{
    static int next[MAX_DEPTH];
    calls++;
    for (; allocations < wanted_allocations && allocations * wanted_calls < calls * wanted_allocations; allocations++) {
        void **slot = &slots[below(SLOTS)];
        free(*slot);
        *slot = spall_malloc_typed(1, 16u << below(10), types[below(10)]);
    }
    /* As in a real program, a function calls mostly the same few others. */
    for (int children = depth + 1 < MAX_DEPTH ? 1 + (below(5) == 0) : 0; children > 0 && calls < wanted_calls; children--)
        functions[(depth + (depth % 4 ? 0 : next[depth]++ % 2 * 7)) % FUNCTIONS](depth + 1);
}

#define EACH(DO) DO(parse) DO(expand) DO(resolve) DO(check) DO(lower) DO(fold) DO(inline_calls) DO(schedule) \
    DO(allocate_registers) DO(select_code) DO(emit) DO(relax) DO(link_section) DO(merge) DO(sort_symbols) DO(write_out)
#define DEFINE(name) __attribute__((noipa)) static void name(int depth) { grow(depth); }
#define LIST(name) name,
EACH(DEFINE)
static void (*const functions[FUNCTIONS])(int) = {EACH(LIST)};

int main(int argc, char **argv)
{
    wanted_calls = argc > 1 ? atol(argv[1]) : 2000000;
    wanted_allocations = argc > 2 ? atol(argv[2]) : 200000;
    while (calls < wanted_calls)
        functions[0](0);
    return 0;
}
