// Calls the functions of patch_shapes.S.
#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <ucontext.h>
#include <unwind.h>

#include "scenario.h"

extern "C" {
typedef int shape(int);
extern shape *first_shapes[] __asm__("__start_shapes"), *end_of_shapes[] __asm__("__stop_shapes");
shape pad_before_exit, loop_after_endbr;
void pass_registers(), step_through(int argument, shape *function);
void *stepper_return;

struct registers {
    uint64_t general[9], flags;
    uint16_t mask, unused[3];
    int64_t x87, unused_too[4];
    uint8_t vectors[32][64];
} before, after;
int vector_size;

CALLED int thrower(int throws)
{
    if (throws)
        throw 1;
    return 0;
}
}

CALLED static void shapes()
{
    for (shape **each = first_shapes; each < end_of_shapes; each++)
        for (int i = 0; i < 4; i++)
            printf("%d ", (*each)(i));
    printf("%d %d\n", pad_before_exit(0), pad_before_exit(1));
    CHECK(memcmp((void *)loop_after_endbr, "\xf3\x0f\x1e\xfa", 4) == 0);
}

// Enough calls to fill thread buffers, so that both paths of the hooks run.
static void registers()
{
    const uint64_t arithmetic_flags = 0x8d5;
    vector_size = __builtin_cpu_supports("avx512f") ? 64 : __builtin_cpu_supports("avx") ? 32 : 16;
    for (unsigned round = 0; round < 20000; round++) {
        for (int i = 0; i < 9; i++)
            before.general[i] = 0x0123456789abcdefU * (round + i + 1);
        for (int i = 0; i < (vector_size == 64 ? 32 : 16); i++)
            memset(before.vectors[i], static_cast<int>(round + i + 1), vector_size);
        before.flags = round & arithmetic_flags;
        before.mask = vector_size == 64 ? round : 0;
        before.x87 = round;
        errno = EDOM;
        pass_registers();
        after.flags &= arithmetic_flags;
        CHECK(errno == EDOM && memcmp(&before, &after, sizeof before) == 0);
    }
}

static const uintptr_t kept_in_rbx = 0x5a5a5a5a;
static unsigned steps_in_added_code;

struct search {
    uintptr_t rbx;
    bool has_arrived;
};

static _Unwind_Reason_Code visit(_Unwind_Context *context, void *data)
{
    search *state = (search *)data;
    state->has_arrived = (void *)_Unwind_GetIP(context) == stepper_return;
    if (!state->has_arrived)
        state->rbx = _Unwind_GetGR(context, 3);
    return state->has_arrived ? _URC_END_OF_STACK : _URC_NO_REASON;
}

// Unwinds from every instruction of the added code, and from those of the executable and the stub if asked to.
static void on_step(int, siginfo_t *, void *context)
{
    Dl_info module;
    void *pc = (void *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    bool is_added = !dladdr(pc, &module);
    if (!is_added && (!arguments[2] || strstr(module.dli_fname, "libc.so")))
        return;
    search state = {};
    _Unwind_Backtrace(visit, &state);
    CHECK(state.has_arrived && state.rbx == kept_in_rbx);
    steps_in_added_code += is_added;
    if (is_added)
        MARK(4242);
}

static void steps()
{
    shapes();
    struct sigaction action = {};
    action.sa_sigaction = on_step;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGTRAP, &action, nullptr);
    for (shape **each = first_shapes; each < end_of_shapes; each++) {
        step_through(3, *each);
    }
    printf("%u\n", steps_in_added_code);
}

int main(int, char **words)
{
    arguments = words;
    SCENARIO(shapes)
    SCENARIO(registers)
    SCENARIO(steps)
}
