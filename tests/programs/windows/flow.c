/* Leaves frames without returning, and has frames of unusual shapes. */
#include "../scenario.h"

#include <malloc.h>
#include <setjmp.h>
#include <spall_alloc.h>
#include <windows.h>

static jmp_buf landing;

CALLED static void jump_from(int depth) /* NOLINT(misc-no-recursion) */
{
    if (depth == 0)
        longjmp(landing, 1);
    jump_from(depth - 1);
    KEEP(landing);
}

CALLED static void after_jump(void)
{
    MARK(5001);
}

CALLED static void long_jump(void)
{
    for (volatile int i = 0; i < 300; i++) {
        if (setjmp(landing) == 0)
            jump_from(i % 5);
        else if (i % 3)
            after_jump();
        else
            MARK(5002);
    }
}

enum { FIBER_COUNT = 8, TURNS = 6 };
static void *fibers[FIBER_COUNT], *volatile home;

CALLED static void fiber_step(void)
{
    SwitchToFiber(home);
    MARK(5003);
}

CALLED static void WINAPI fiber_main(void *unused)
{
    for (;;) {
        fiber_step();
        KEEP(unused);
    }
}

CALLED static DWORD WINAPI schedule(void *unused)
{
    home = ConvertThreadToFiber(unused);
    for (int i = 0; i < FIBER_COUNT; i++) {
        SwitchToFiber(fibers[i]);
        MARK(5004);
    }
    return !ConvertFiberToThread();
}

CALLED static void move_fibers(void)
{
    for (int i = 0; i < FIBER_COUNT; i++)
        fibers[i] = CreateFiberEx(16 << 10, 64 << 10, 0, fiber_main, NULL);
    for (int turn = 0; turn < TURNS; turn++) {
        if (turn % 2)
            schedule(NULL);
        else
            WaitForSingleObject(CreateThread(NULL, 0, schedule, NULL, 0, NULL), INFINITE);
    }
}

/* The system's own unwinder is the witness. */
static void compare_backtraces(void) __asm__("compare_backtraces");
CALLED __attribute__((used)) static void compare_backtraces(void)
{
    spall_free_alloc_profile();
    spall_start_alloc_profile(1);
    MARK(5005);
    spall_stop_alloc_profile();
    spall_alloc_results_t results = spall_fetch_alloc_profile();
    CHECK(results.num_allocs == 1 && !results.allocs->backtrace_is_partial);
    CONTEXT context;
    RtlCaptureContext(&context);
    for (size_t level = 1; level < results.allocs->backtrace.size; level++) {
        DWORD64 base, frame;
        void *data;
        RUNTIME_FUNCTION *function = RtlLookupFunctionEntry(context.Rip, &base, NULL);
        CHECK(function);
        RtlVirtualUnwind(UNW_FLAG_NHANDLER, base, context.Rip, function, &context, &data, &frame, NULL);
        CHECK((void *)context.Rip == results.allocs->backtrace.data[level]);
    }
    printf("%u\n", (unsigned)results.allocs->backtrace.size);
}

/* As Microsoft's compiler does, these save rbp in the room that their caller left, and then use it. */
#define SAVES_IN_CALLERS_FRAME(name, offset)                                                                           \
    void name(void);                                                                                                   \
    __asm__(".text\n.seh_proc " #name "\n" #name ":\n"                                                                 \
            "mov %rbp, 8+" #offset "(%rsp)\n sub $40, %rsp\n.seh_stackalloc 40\n.seh_savereg %rbp, 48+" #offset "\n"   \
            ".seh_endprologue\n xor %ebp, %ebp\n call compare_backtraces\n"                                            \
            "mov 48+" #offset "(%rsp), %rbp\n add $40, %rsp\n ret\n.seh_endproc");
SAVES_IN_CALLERS_FRAME(saves_at_cfa, 0)
SAVES_IN_CALLERS_FRAME(saves_above_cfa, 8)

CALLED static void with_alloca(void (*next)(void), size_t size)
{
    char *room = _alloca(size);
    KEEP(room);
    next();
    KEEP(room);
}

CALLED static void with_large_frame(void)
{
    char room[600000];
    KEEP(room);
    compare_backtraces();
    KEEP(room);
}

CALLED static void with_aligned_frame(void)
{
    _Alignas(128) char room[300];
    volatile double kept = 1.5;
    double in_register = kept * kept;
    KEEP(room);
    compare_backtraces();
    kept = in_register;
}

CALLED static int compare_in_callback(const void *a, const void *b)
{
    compare_backtraces();
    return a != b;
}

CALLED static void through_c_library(void)
{
    static char pair[2];
    qsort(pair, 2, 1, compare_in_callback);
    KEEP(pair);
}

CALLED static void frames(void)
{
    static void (*volatile const shapes[])(void) = {compare_backtraces, saves_at_cfa,       saves_above_cfa,
                                                    with_large_frame,   with_aligned_frame, through_c_library};
    for (size_t i = 0; i < 3 * ARRAYSIZE(shapes); i++)
        with_alloca(shapes[i / 3], 100 + 5000 * (i % 3));
}

int main(int count, char **words)
{
    CHECK(count > 1);
    arguments = words;
    SCENARIO(long_jump)
    SCENARIO(move_fibers)
    SCENARIO(frames)
    MARK(1234);
    return 0;
}
