/* Calls for --mute and the other filters to choose among. */
#include "scenario.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spall_alloc.h>
#include <spall_native_auto.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>

/* The same value as the library was built with. */
#ifndef TINY_NS
#define TINY_NS 500
#endif

static _Thread_local volatile unsigned sum;

UNTRACED static long now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static inline __attribute__((always_inline)) unsigned tiny_inlined(unsigned value)
{
    return value * 31 + 7;
}

CALLED static void tiny(void)
{
    sum++;
}

CALLED static void rare(void)
{
    MARK(7001);
}

CALLED static unsigned tiny_caller(int turn)
{
    tiny();
    if (turn % 50000 == 49999)
        rare();
    return sum;
}

/* Hot, but never tiny. */
CALLED static void steady(void)
{
    for (long end = now_us() + 6 * TINY_NS / 1000; now_us() < end;) {
    }
}

CALLED static void *hot_loop(void *unused)
{
    for (int turn = 0; turn < 200000; turn++) {
        sum = tiny_inlined(tiny_caller(turn));
        if (turn % 100 == 0)
            steady();
    }
    return unused;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
CALLED static void tiny_recursion(int depth)
{
    for (int i = 0; depth > 0 && i < (depth == 2 ? 100000 : 0); i++)
        tiny_recursion(0);
    sum++;
}

UNTRACED static unsigned digest_of_code(void)
{
    unsigned digest = 0;
    for (const unsigned char *byte = (const void *)tiny; byte < (const unsigned char *)(const void *)tiny + 64; byte++)
        digest = digest * 31 + *byte;
    return digest;
}

CALLED static void hot(void)
{
    unsigned before = digest_of_code();
    pthread_t thread;
    pthread_create(&thread, NULL, hot_loop, NULL);
    hot_loop(NULL);
    pthread_join(thread, NULL);
    tiny_recursion(2);
    MARK(7002);
    printf("%u\n", sum);
    fclose(fopen(digest_of_code() == before ? "unchanged" : "patched", "w"));
}

CALLED static void hot_then_forks(void)
{
    hot_loop(NULL);
    pid_t child = fork();
    if (child == 0) {
        hot_loop(NULL);
        _exit(0);
    }
    CHECK(wait_for(child) == 0);
}

/* Forbids writable code, as systemd's MemoryDenyWriteExecute does. */
CALLED static void hot_without_writable_code(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){sizeof steps / sizeof *steps, steps}) == 0);
    hot();
}

CALLED static void hot_with_writable_code(void)
{
    uintptr_t page_size = (uintptr_t)getpagesize();
    volatile unsigned char *code = (void *)tiny;
    CHECK(mprotect((void *)((uintptr_t)code & -page_size), page_size, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
    hot();
    *code = *code;
}

/* gcc inlines it into itself. NOLINTNEXTLINE(misc-no-recursion) */
static inline void descend(int depth)
{
    if (depth > 0)
        descend(depth - 1);
    MARK(7006);
}

CALLED static void inlined_recursion(void)
{
    descend((int)strlen(arguments[1]));
}

static jmp_buf out_of_frame;

CALLED static void wait_for_disk(void)
{
    MARK(7004);
    usleep(60000);
}

/* Odd frames fill several thread buffers. */
CALLED static void work(int number)
{
    for (int i = 0; i < (number % 2 ? 20000 : 10); i++)
        tiny();
    MARK(7003);
    if (number == 41 || number == 150)
        wait_for_disk();
    if (number == 100)
        longjmp(out_of_frame, 1);
    if (number == 199 && arguments[2])
        raise(SIGKILL);
    tiny();
}

CALLED static void frame(int number)
{
    work(number);
    sum++;
}

/* Prints how long each frame took, as seen from outside. */
CALLED static void frames(void)
{
    for (volatile int number = 0; number < 200; number++) {
        long start = now_us();
        if (!setjmp(out_of_frame))
            frame(number);
        MARK(7005);
        dprintf(STDOUT_FILENO, "%ld\n", now_us() - start);
    }
}

#ifdef WITH_API
CALLED static void begin_turn(void)
{
    spall_auto_buffer_begin("turn", 4, "", 0);
}

CALLED static void named_spans(void)
{
    for (int number = 40; number < 43; number++) {
        {
            SPALL_SCOPE("tick");
            work(number);
        }
        spall_auto_buffer_begin("round", 5, "", 0);
        begin_turn();
        spall_auto_buffer_begin("step", 4, "", 0);
        work(number);
        spall_auto_buffer_end();
        rare();
        spall_auto_buffer_end();
        spall_auto_buffer_end();
    }
}
#endif

int main(int count, char **words)
{
    CHECK(count > 1);
    arguments = words;
    SCENARIO(hot)
    SCENARIO(hot_then_forks)
    SCENARIO(hot_without_writable_code)
    SCENARIO(hot_with_writable_code)
    SCENARIO(inlined_recursion)
    SCENARIO(frames)
#ifdef WITH_API
    SCENARIO(named_spans)
#endif
    return 0;
}
