#include "scenario.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>

static jmp_buf landing;

/* An emulator needs a slower timer, or it would do nothing but deliver signals. */
#ifndef TIMER_US
#define TIMER_US 50
#endif

CALLED static void jump_from(int depth)
{
    if (depth == 0)
        longjmp(landing, 1);
    jump_from(depth - 1);
    KEEP(landing);
}

CALLED static void jumper(void)
{
    jump_from(3);
}

CALLED static void same_frame_size(void)
{
    MARK(5001);
}

CALLED static void larger_frame(void)
{
    char frame[2000];
    KEEP(frame);
    MARK(5002);
}

CALLED static void long_jump(void)
{
    /* One call site, so that the frame left behind and the next one have even their return address in common. */
    static void (*volatile const steps[])(void) = {jumper, jumper, same_frame_size, jumper, larger_frame, jumper};
    for (volatile int i = 0; i < 600; i++) {
        if (setjmp(landing) == 0)
            steps[i % 6]();
        else if (i % 6 == 5)
            MARK(5003);
    }
}

CALLED static void recurse(int depth)
{
    if (depth == 1)
        MARK(5004);
    else
        recurse(depth - 1);
    KEEP(landing);
}

CALLED static void deep(void)
{
    recurse(50000);
}

enum { FIBER_COUNT = 8, FIBER_STACK = 16 << 10, TURNS = 6 };
static ucontext_t fibers[FIBER_COUNT], *volatile home;
static volatile int running;

CALLED static void yield(void)
{
    swapcontext(&fibers[running], home);
}

CALLED static void fiber_leaf(void)
{
    MARK(5005);
}

CALLED static void fiber_step(void)
{
    yield();
    fiber_leaf();
    MARK(5006);
}

CALLED static void fiber_main(void)
{
    for (int turn = 1; turn < TURNS; turn++)
        fiber_step();
}

CALLED static void between_fibers(void)
{
    MARK(5007);
}

CALLED static void *schedule(void *unused)
{
    static ucontext_t here;
    home = &here;
    for (running = 0; running < FIBER_COUNT; running++) {
        swapcontext(&here, &fibers[running]);
        between_fibers();
    }
    return unused;
}

CALLED static void fiber_entry(void)
{
    fiber_main();
    yield();
}

CALLED static void move_fibers(void)
{
    for (int i = 0; i < FIBER_COUNT; i++) {
        char *stack = mmap(NULL, FIBER_STACK + 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        mprotect(stack, 4096, PROT_NONE);
        getcontext(&fibers[i]);
        fibers[i].uc_stack = (stack_t){.ss_sp = stack + 4096, .ss_size = FIBER_STACK};
        makecontext(&fibers[i], fiber_entry, 0);
    }
    for (int turn = 0; turn < TURNS; turn++) {
        pthread_t thread;
        if (turn % 2)
            schedule(NULL);
        else if (pthread_create(&thread, NULL, schedule, NULL) == 0)
            pthread_join(thread, NULL);
    }
}

static sigjmp_buf signal_landing;
static volatile sig_atomic_t signal_count, jumps;

CALLED static void handler_leaf(void)
{
    signal_count++;
}

CALLED static void handler(int number)
{
    (void)number;
    handler_leaf();
    if (jumps && signal_count % 3 == 0)
        siglongjmp(signal_landing, 1);
}

CALLED static void spin_leaf(void)
{
    KEEP(landing);
}

CALLED static void spin(void)
{
    spin_leaf();
}

CALLED static void under_timer(int flags)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = flags | SA_RESTART}, NULL);
    if (sigsetjmp(signal_landing, 1) == 0)
        setitimer(ITIMER_REAL, &(struct itimerval){{0, TIMER_US}, {0, TIMER_US}}, NULL);
    while (signal_count < 300)
        spin();
    signal(SIGALRM, SIG_IGN);
    MARK(5008);
    FILE *file = fopen("signals.txt", "w");
    fprintf(file, "%d\n", (int)signal_count);
    fclose(file);
}

CALLED static void signals(void)
{
    under_timer(0);
}

CALLED static void signals_that_jump(void)
{
    jumps = 1;
    under_timer(0);
}

CALLED static void signals_on_own_stack(void)
{
    char stack[64 << 10];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    jumps = 1;
    under_timer(SA_ONSTACK);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

UNTRACED static void on_overflow(int number)
{
    siglongjmp(signal_landing, number);
}

CALLED static void fill_stack(volatile int depth)
{
    for (int i = 0; i < 300; i++)
        spin_leaf();
    if (depth < 100000)
        fill_stack(depth + 1);
    KEEP(landing);
}

CALLED static void *overflow_and_recover(void *unused)
{
    static char stack[64 << 10];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    for (volatile int i = 0; i < 2; i++)
        if (sigsetjmp(signal_landing, 1) == 0)
            fill_stack(0);
    MARK(5009);
    return unused;
}

CALLED static void stack_overflow(void)
{
    pthread_t thread;
    pthread_attr_t small;
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_overflow, .sa_flags = SA_ONSTACK}, NULL);
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, (size_t)PTHREAD_STACK_MIN + 4096);
    pthread_create(&thread, &small, overflow_and_recover, NULL);
    pthread_join(thread, NULL);
}

UNTRACED static void preempt(int number)
{
    (void)number;
    signal_count++;
    running ^= 1;
    swapcontext(&fibers[running ^ 1], &fibers[running]);
}

CALLED static void spin_until_done(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    while (signal_count < 400)
        spin();
    signal(SIGALRM, SIG_IGN);
    setcontext(home);
}

CALLED static void preempted_fibers(void)
{
    static ucontext_t here;
    static char stacks[2][64 << 10];
    sigset_t alarm_only;
    sigemptyset(&alarm_only);
    sigaddset(&alarm_only, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm_only, NULL);
    for (int i = 0; i < 2; i++) {
        getcontext(&fibers[i]);
        fibers[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = sizeof stacks[i]};
        makecontext(&fibers[i], spin_until_done, 0);
    }
    home = &here;
    signal(SIGALRM, preempt);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, TIMER_US}, {0, TIMER_US}}, NULL);
    swapcontext(&here, &fibers[0]);
}

int main(int count, char **words)
{
    CHECK(count > 1);
    arguments = words;
    SCENARIO(long_jump)
    SCENARIO(deep)
    SCENARIO(preempted_fibers)
    SCENARIO(stack_overflow)
    SCENARIO(move_fibers)
    SCENARIO(signals)
    SCENARIO(signals_that_jump)
    SCENARIO(signals_on_own_stack)
    MARK(1234);
    puts("done");
    return 0;
}
