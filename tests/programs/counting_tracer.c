/* A program's own tracer, in a shared library. It prints a digest of its calls, which does not depend on where the
 * program is loaded. */
#include <stdint.h>
#include <stdio.h>

#define UNTRACED __attribute__((no_instrument_function))

static long enters, exits;
static uint64_t digest;

/* Offsets within a page, since addresses are randomised. */
UNTRACED static void add(void *function, void *caller, void *hook)
{
    digest =
        digest * 31 + ((uintptr_t)function & 0xfff) + ((uintptr_t)caller & 0xfff) * 3 + ((uintptr_t)hook & 0xfff) * 5;
}

UNTRACED void trace_enter(void *function, void *caller) __asm__("__cyg_profile_func_enter");
void trace_enter(void *function, void *caller)
{
    enters++;
    add(function, caller, __builtin_return_address(0));
}

UNTRACED void trace_exit(void *function, void *caller) __asm__("__cyg_profile_func_exit");
void trace_exit(void *function, void *caller)
{
    exits++;
    add(function, caller, __builtin_return_address(0));
}

__attribute__((noinline)) void early_call(void)
{
    __asm__ volatile("");
}

/* This runs before the profiler's constructor. */
UNTRACED __attribute__((constructor)) static void start(void)
{
    early_call();
}

UNTRACED __attribute__((destructor)) static void finish(void)
{
    printf("%ld enters, %ld exits, digest %llx\n", enters, exits, (unsigned long long)digest);
}
