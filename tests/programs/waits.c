/* Frames that are slow for different reasons. Each such frame prints what the kernel says that it used. */
#include "scenario.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <spall_alloc.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>

enum { MS = 1000000, PAGES = 3000 };

UNTRACED static long clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000 * MS + now.tv_nsec;
}

UNTRACED static long faults(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt + usage.ru_majflt;
}

UNTRACED static void spin(long ns)
{
    for (long end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + ns; clock_ns(CLOCK_THREAD_CPUTIME_ID) < end;)
        ;
}

UNTRACED static char *fresh_pages(void)
{
    char *pages = mmap(NULL, (size_t)PAGES * getpagesize(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, (size_t)PAGES * getpagesize(), MADV_NOHUGEPAGE);
    return pages;
}

CALLED static void touch(char *pages, int index)
{
    pages[(size_t)index * getpagesize()] = 1;
    KEEP(pages);
}

CALLED static void nothing(void)
{
    KEEP(0);
}

CALLED static void sleeps(void)
{
    usleep(20000);
}

CALLED static void computes(void)
{
    spin(10 * MS);
}

CALLED static void touches(void)
{
    char *pages = fresh_pages();
    for (size_t i = 0; i < PAGES; i++)
        pages[i * getpagesize()] = 1;
    KEEP(pages);
}

/* No gap between its events is long. */
CALLED static void touches_in_calls(void)
{
    char *pages = fresh_pages();
    for (int i = 0; i < PAGES; i++)
        touch(pages, i);
}

CALLED static void mixes(void)
{
    for (int i = 0; i < 4; i++) {
        spin(2 * MS);
        MARK(4001);
        usleep(4000);
        MARK(4002);
    }
}

static atomic_bool is_done;

UNTRACED static void *compete(void *unused)
{
    while (!is_done)
        ;
    return unused;
}

CALLED static void competes(void)
{
    spin(30 * MS);
}

CALLED static void inner(void (*work)(void))
{
    work();
    KEEP(work);
}

CALLED static void outer(void (*work)(void))
{
    inner(work);
    KEEP(work);
}

static struct {
    long cpu_ns, wall_ns, faults;
} used;

CALLED static void frame(void (*work)(void))
{
    if (work == nothing) {
        outer(work);
        return;
    }
    MARK(4000);
    long wall_ns = clock_ns(CLOCK_MONOTONIC), cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID), before = faults();
    outer(work);
    used.faults = faults() - before;
    used.cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
    used.wall_ns = clock_ns(CLOCK_MONOTONIC) - wall_ns;
}

UNTRACED static void quick_frames(void)
{
    for (int i = 0; i < 300; i++)
        frame(nothing);
}

UNTRACED static void slow_frame(const char *name, void (*work)(void))
{
    frame(work);
    printf("%s %ld %ld %ld\n", name, used.wall_ns, used.cpu_ns, used.faults);
    fflush(stdout);
}

#define SLOW_FRAME(work) (quick_frames(), slow_frame(#work, work))

CALLED static void kinds(void)
{
    SLOW_FRAME(sleeps);
    SLOW_FRAME(computes);
    SLOW_FRAME(touches);
    SLOW_FRAME(touches_in_calls);
    SLOW_FRAME(mixes);
    touches_in_calls();
    slow_frame("after_faults", computes);
    touches();
    slow_frame("after_gap_of_faults", sleeps);
    usleep(20000);
    slow_frame("after_sleep", computes);
    quick_frames();
}

/* Long enough to be the slowest on a loaded machine. */
CALLED static void sleeps_long(void)
{
    usleep(400000);
}

CALLED static void wrapped(void)
{
    SLOW_FRAME(sleeps_long);
}

CALLED static void pre_empted(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
    pthread_t rival;
    CHECK(pthread_create(&rival, NULL, compete, NULL) == 0);
    SLOW_FRAME(competes);
    is_done = true;
    pthread_join(rival, NULL);
}

/* The child's counts start again from zero. */
CALLED static void forked(void)
{
    touches();
    computes();
    pid_t child = fork();
    if (child == 0) {
        SLOW_FRAME(sleeps);
        SLOW_FRAME(touches);
        exit(0);
    }
    CHECK(wait_for(child) == 0);
}

static ucontext_t home, fiber;

CALLED static void in_fiber(void)
{
    SLOW_FRAME(computes);
    swapcontext(&fiber, &home);
    SLOW_FRAME(sleeps);
}

CALLED static void fibers(void)
{
    static char stack[64 << 10];
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){stack, 0, sizeof stack};
    fiber.uc_link = &home;
    makecontext(&fiber, in_fiber, 0);
    swapcontext(&home, &fiber);
    touches();
    swapcontext(&home, &fiber);
}

UNTRACED static void scopes(void)
{
    SPALL_SCOPE("level");
    usleep(20000);
}

/* Kills the process for the calls that a reading makes. The second argument says how the filter is installed. */
CALLED static void confined(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getrusage, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    if (strcmp(arguments[2], "libc") == 0)
        CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    else if (strcmp(arguments[2], "inherited") != 0)
        CHECK(syscall(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0 &&
              syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0L, &filter) == 0);
    if (strcmp(arguments[2], "exec") == 0)
        execl(arguments[0], arguments[0], "confined", "inherited", NULL);
    sleeps();
}

int main(int count, char **words)
{
    CHECK(count >= 2);
    arguments = words;
    SCENARIO(kinds)
    SCENARIO(wrapped)
    SCENARIO(pre_empted)
    SCENARIO(forked)
    SCENARIO(fibers)
    SCENARIO(scopes)
    SCENARIO(confined)
    return 0;
}
