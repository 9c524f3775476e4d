/* Calls whose hooks are in different frames, or never run. Built with gcc -O2, which splits `join` and `descend`. */
#include <setjmp.h>

#include "scenario.h"

char text[256];
#define PRINT(k) snprintf(text, sizeof text, "%d %d", n, k);
#define PRINT_7(k) PRINT(k) PRINT((k) + 1) PRINT((k) + 2) PRINT((k) + 3) PRINT((k) + 4) PRINT((k) + 5) PRINT((k) + 6)

void join(int n)
{
    if (n == 1)
        return;
    do {
        PRINT_7(0) PRINT_7(8) PRINT_7(16) PRINT_7(24)
    } while (--n > 1);
    MARK(101);
}

CALLED static void load(void)
{
    MARK(102);
}

CALLED static void halves(int n)
{
    for (int i = 0; i < 3; i++) {
        join(n + i);
        load();
        join(n);
        MARK(103);
    }
}

void descend(int n)
{
    if (n == 0)
        return;
    PRINT_7(0) PRINT_7(8) PRINT_7(16) PRINT_7(24) descend(n - 1);
    MARK(200 + n);
}

CALLED static void recursion(int n)
{
    descend(n);
    MARK(104);
    descend(n - 3);
}

static jmp_buf back;
static void (*volatile jump)(jmp_buf, int) = longjmp;

static inline __attribute__((always_inline)) void give_up(void)
{
    jump(back, 1);
}

/* No frame is left, so nothing shows that give_up has ended. */
CALLED static void inlined_jump(void)
{
    if (!setjmp(back))
        give_up();
    load();
}

static void right(void)
{
}

void __cyg_profile_func_enter(void *function, void *caller); /* NOLINT */
void __cyg_profile_func_exit(void *function, void *caller);  /* NOLINT */

/* What a compiler makes of two inlined functions when it merges their code: the hooks name one, and DWARF the other. */
UNTRACED static inline __attribute__((always_inline)) void left_as_right(void)
{
    __cyg_profile_func_enter((void *)right, __builtin_return_address(0));
    load();
    __cyg_profile_func_exit((void *)right, __builtin_return_address(0));
}

int main(int argc, char **argv)
{
    if (strcmp(argv[1], "halves") == 0)
        halves(argc - 1);
    else if (strcmp(argv[1], "recursion") == 0)
        recursion(argc + 1);
    else if (strcmp(argv[1], "inlined_jump") == 0)
        inlined_jump();
    else
        left_as_right();
    return 0;
}
