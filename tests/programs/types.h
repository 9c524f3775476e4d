/* Each SITE is a function whose allocations have the types that it lists, between bars.
 * Those of a TRAP may also come out unknown. test_types.py reads these lists from the source. */
#pragma once

#include <stdlib.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))

/* Sites are told apart by the task of their samples, which outlives inlining, tail calls and folding. */
#ifdef __cplusplus
extern "C"
#endif
    void
    spall_set_task(void *task);

#define SITE(name, types)                                                                                              \
    static void name(void);                                                                                            \
    __attribute__((constructor)) static void list_##name(void)                                                         \
    {                                                                                                                  \
        sites[__LINE__] = name;                                                                                        \
    }                                                                                                                  \
    static void name(void)
#define TRAP SITE

enum { MAX_LINES = 1000 };
static void (*volatile sites[MAX_LINES])(void);
static void *volatile kept;
static volatile int zero, three = 3, twelve = 12;

/* Makes a block escape without saying anything of its type. */
static NOINLINE void keep(const volatile void *block)
{
    kept = (void *)block;
    __asm__ volatile("" ::: "memory");
}

int main(void) /* NOLINT(misc-definitions-in-headers): each program includes this once */
{
    for (size_t line = 0; line < MAX_LINES; line++) {
        spall_set_task((void *)line);
        if (sites[line])
            sites[line]();
    }
    spall_set_task(NULL);
    return 0;
}
