#include "tool/process/thread.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/clock.h"

#define SYSTEM_CALL_STOP (SIGTRAP | 0x80)
#define MAX_VECTOR_STATE_SIZE (64 << 10)

static bool request(enum __ptrace_request kind, pid_t tid, uintptr_t address, uintptr_t data)
{
    return syscall(SYS_ptrace, kind, tid, address, data) == 0;
}

/* The calls that fail with EINTR after a mere stop, having done nothing. The kernel restarts all others by itself. */
static bool fails_when_stopped(long number)
{
    static const long calls[] = {
#ifdef SYS_epoll_wait
        SYS_epoll_wait,
#endif
        SYS_epoll_pwait,   SYS_epoll_pwait2,   SYS_rt_sigtimedwait, SYS_semop,    SYS_semtimedop, SYS_io_getevents,
        SYS_io_pgetevents, SYS_io_uring_enter, SYS_accept,          SYS_accept4,  SYS_connect,    SYS_recvfrom,
        SYS_recvmsg,       SYS_recvmmsg,       SYS_sendto,          SYS_sendmsg,  SYS_sendmmsg,   SYS_read,
        SYS_readv,         SYS_write,          SYS_writev,          SYS_sendfile, SYS_splice,     SYS_preadv2,
        SYS_pwritev2};
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++)
        if (calls[i] == number)
            return true;
    return false;
}

#if defined(__x86_64__)
#define VECTOR_REGISTER_SET NT_X86_XSTATE
/* The kernel's own code for "restart, unless a signal handler runs". So a real signal still gives its EINTR. */
#define ERESTARTNOHAND 514

static void name_registers(struct traced_thread *thread)
{
    thread->pc = thread->registers.rip;
    thread->sp = thread->registers.rsp;
    thread->thread_pointer = thread->registers.fs_base;
}

static void undo_interruption(struct traced_thread *thread)
{
    struct user_regs_struct registers = thread->registers;
    if ((long)registers.rax != -EINTR || !fails_when_stopped((long)registers.orig_rax))
        return;
    registers.rax = (unsigned long)-ERESTARTNOHAND;
    thread_set_registers(thread, &registers);
}
#else
#define VECTOR_REGISTER_SET NT_PRFPREG

static void name_registers(struct traced_thread *thread)
{
    thread->pc = thread->registers.pc;
    thread->sp = thread->registers.sp;
    struct iovec value = {&thread->thread_pointer, sizeof thread->thread_pointer};
    request(PTRACE_GETREGSET, thread->tid, NT_ARM_TLS, (uintptr_t)&value);
}

/* The result has overwritten the first argument, which ptrace does not give. It was read before the stop. */
static void undo_interruption(struct traced_thread *thread)
{
    struct user_regs_struct registers = thread->registers;
    if ((long)registers.regs[0] != -EINTR || registers.pc != thread->blocked_in.pc ||
        !fails_when_stopped(thread->blocked_in.number))
        return;
    registers.regs[0] = thread->blocked_in.arguments[0];
    registers.pc -= 4;
    thread_set_registers(thread, &registers);
}
#endif

bool thread_interrupt(struct traced_thread *thread, pid_t tid)
{
    *thread = (struct traced_thread){.tid = tid};
#if !defined(__x86_64__)
    proc_blocked_call(tid, &thread->blocked_in);
#endif
    if (!request(PTRACE_SEIZE, tid, 0, PTRACE_O_TRACESYSGOOD))
        return false;
    thread->state = THREAD_RUNNING;
    request(PTRACE_INTERRUPT, tid, 0, 0);
    return true;
}

/* Its parent learns of a traced thread's end only once we have collected it. If that parent is this process, the status
 * is left for the code that waits for it. */
static void collect_ended(struct traced_thread *thread)
{
    siginfo_t ignored;
    if (proc_status_number(thread->tid, "Tgid", 10) != (uint64_t)thread->tid ||
        proc_status_number(thread->tid, "PPid", 10) != (uint64_t)getpid())
        waitid(P_PID, (id_t)thread->tid, &ignored, WEXITED | WNOHANG | __WALL);
    thread->state = THREAD_RELEASED;
}

static void handle_stop(struct traced_thread *thread, int code)
{
    struct iovec registers = {&thread->registers, sizeof thread->registers};
    if (!request(PTRACE_GETREGSET, thread->tid, NT_PRSTATUS, (uintptr_t)&registers))
        return; /* it was killed meanwhile */
    name_registers(thread);
    if (code == SYSTEM_CALL_STOP) {
        thread->state = THREAD_AT_SYSTEM_CALL;
    } else if (code >> 8 == PTRACE_EVENT_STOP) {
        thread->state = THREAD_STOPPED;
        thread->is_suspended = (code & 0xff) != SIGTRAP;
        if (!thread->is_suspended)
            undo_interruption(thread);
    } else {
        /* A signal came first, and has cancelled our request. The thread now stops at the start of the handler. */
        request(PTRACE_INTERRUPT, thread->tid, 0, 0);
        request(PTRACE_CONT, thread->tid, 0, (uintptr_t)code);
    }
}

/* A main thread's end is not reported while other threads live, so now and then this looks for itself. */
static bool has_ended(const struct traced_thread *thread, const siginfo_t *event, unsigned round)
{
    return (event->si_pid && event->si_code != CLD_STOPPED) || (round % 64 == 63 && !proc_state(thread->tid));
}

bool thread_wait(struct traced_thread *thread, uint64_t deadline_ns)
{
    for (unsigned round = 0; thread->state == THREAD_RUNNING; round++) {
        /* Without WNOWAIT, a signal that is about to be delivered would be lost if we died before passing it on. */
        siginfo_t event = {0};
        if (waitid(P_PID, (id_t)thread->tid, &event, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) != 0)
            thread->state = THREAD_RELEASED;
        else if (event.si_pid && event.si_code == CLD_TRAPPED)
            handle_stop(thread, event.si_status);
        else if (has_ended(thread, &event, round))
            collect_ended(thread);
        else if (os_monotonic_ns() >= deadline_ns)
            return false;
        else
            g_usleep(MIN(1 + 5 * round, 1000));
    }
    return thread->state != THREAD_RELEASED;
}

bool thread_stop_again(struct traced_thread *thread)
{
    while (thread->state == THREAD_RUNNING || thread->state == THREAD_AT_SYSTEM_CALL) {
        request(PTRACE_INTERRUPT, thread->tid, 0, 0);
        if (thread->state == THREAD_AT_SYSTEM_CALL)
            thread_continue(thread, false);
        thread_wait(thread, UINT64_MAX);
    }
    return thread->state == THREAD_STOPPED;
}

void thread_release(struct traced_thread *thread)
{
    while (thread_stop_again(thread))
        thread->state = request(PTRACE_DETACH, thread->tid, 0, 0) ? THREAD_RELEASED : THREAD_RUNNING;
}

bool thread_set_registers(struct traced_thread *thread, const struct user_regs_struct *registers)
{
    thread->registers = *registers;
    name_registers(thread);
    struct iovec value = {&thread->registers, sizeof thread->registers};
    return request(PTRACE_SETREGSET, thread->tid, NT_PRSTATUS, (uintptr_t)&value);
}

GBytes *thread_vector_registers(const struct traced_thread *thread)
{
    g_autofree void *buffer = g_malloc(MAX_VECTOR_STATE_SIZE);
    struct iovec value = {buffer, MAX_VECTOR_STATE_SIZE};
    if (!request(PTRACE_GETREGSET, thread->tid, VECTOR_REGISTER_SET, (uintptr_t)&value) &&
        !request(PTRACE_GETREGSET, thread->tid, NT_PRFPREG, (uintptr_t)&value))
        return NULL;
    return g_bytes_new(buffer, value.iov_len);
}

bool thread_set_vector_registers(const struct traced_thread *thread, GBytes *registers)
{
    struct iovec value = {(void *)g_bytes_get_data(registers, NULL), g_bytes_get_size(registers)};
    return request(PTRACE_SETREGSET, thread->tid, VECTOR_REGISTER_SET, (uintptr_t)&value) ||
           request(PTRACE_SETREGSET, thread->tid, NT_PRFPREG, (uintptr_t)&value);
}

bool thread_signal_mask(const struct traced_thread *thread, uint64_t *mask)
{
    return request(PTRACE_GETSIGMASK, thread->tid, sizeof *mask, (uintptr_t)mask);
}

bool thread_set_signal_mask(const struct traced_thread *thread, uint64_t mask)
{
    return request(PTRACE_SETSIGMASK, thread->tid, sizeof mask, (uintptr_t)&mask);
}

bool thread_continue(struct traced_thread *thread, bool stops_at_system_call)
{
    thread->state = THREAD_RUNNING;
    return request(stops_at_system_call ? PTRACE_SYSCALL : PTRACE_CONT, thread->tid, 0, 0);
}
