/* The thread takes three steps: it maps memory, runs a stub there, and unmaps it. Each is set up so that, left alone,
 * it would end by returning to the signal frame of saved_state_x86_64.h. */
#include "tool/attach/injection.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "os/clock.h"
#include "tool/attach/arch/saved_state_x86_64.h"
#include "tool/process/memory.h"

/* The mapping holds the stub, its stack, a struct stub_data and the argument, in that order. */
enum { CODE_SIZE = 4096, STACK_SIZE = 256 << 10, DATA_OFFSET = CODE_SIZE + STACK_SIZE };
enum { DIRECTION_FLAG = 0x400, MAX_ERRNO = 4095, POLL_NS = 200000 };
/* How long the stub waits for us to take over. If we have died or are slow, it then leaves only its data behind. */
enum { TAKE_OVER_NS = 200000000 };

struct stub_data {
    uint64_t errno_location, dlerror_offset, dlopen, dlsym, dlerror; /* at 0, 8, 16, 24 and 32 */
    uint64_t library, dlopen_flags, function, argument;              /* at 40, 48, 56 and 64 */
    uint64_t message;                                                /* at 72: from dlerror */
    uint64_t is_finished;                                            /* at 80 */
    uint64_t wait_seconds, wait_nanoseconds;                         /* at 88 */
    uint64_t start, size;                                            /* at 104 and 112: of the code and the stack */
    char library_text[PATH_MAX], function_text[64];
};

/* It starts with the arguments of mprotect, %rbx at the stub_data, %r14 at the frame and %r15 at `syscall; ret`. It
 * keeps errno, and the message that dlerror has for the program. */
extern const char stub_start[] __asm__("injection_stub"), stub_end[] __asm__("injection_stub_end");
/* clang-format off */
__asm__(".pushsection .rodata\n"
        "injection_stub:\n"
        "    syscall\n"
        "    test %rax, %rax\n"
        "    jnz 3f\n"
        "    mov %rbx, %rsp\n"
        "    call *0(%rbx)\n"
        "    mov %rax, %r12\n"
        "    mov (%r12), %r13d\n"
        "    add 8(%rbx), %rax\n"
        "    push %rax\n"
        "    push (%rax)\n"
        "    movq $0, (%rax)\n"
        "    mov 40(%rbx), %rdi\n"
        "    mov 48(%rbx), %rsi\n"
        "    call *16(%rbx)\n"
        "    test %rax, %rax\n"
        "    jz 1f\n"
        "    mov %rax, %rdi\n"
        "    mov 56(%rbx), %rsi\n"
        "    call *24(%rbx)\n"
        "    test %rax, %rax\n"
        "    jz 1f\n"
        "    mov 64(%rbx), %rdi\n"
        "    call *%rax\n"
        "    jmp 2f\n"
        "1:  call *32(%rbx)\n"
        "    mov %rax, 72(%rbx)\n"
        "2:  pop %rcx\n"
        "    pop %rax\n"
        "    mov %rcx, (%rax)\n"
        "    mov %r13d, (%r12)\n"
        "    movq $1, 80(%rbx)\n"
        "    xor %edi, %edi\n"
        "    xor %esi, %esi\n"
        "    lea 88(%rbx), %rdx\n"
        "    xor %r10d, %r10d\n"
        "    mov $" G_STRINGIFY(SYS_ppoll) ", %eax\n"
        "    syscall\n"
        "3:  mov %r14, %rsp\n"
        "    mov 104(%rbx), %rdi\n"
        "    mov 112(%rbx), %rsi\n"
        "    mov $" G_STRINGIFY(SYS_munmap) ", %eax\n"
        "    jmp *%r15\n"
        "injection_stub_end:\n"
        ".popsection\n");
/* clang-format on */

struct session {
    const struct target *target;
    struct traced_thread *thread;
    struct saved_state saved;
    uint64_t system_call; /* the address of `syscall; ret` */
    uint64_t start, size; /* of the mapping */
};

bool injection_is_supported(struct error *error)
{
    (void)error;
    return true;
}

static struct user_regs_struct registers_for_call(const struct session *session, long number,
                                                  const uint64_t arguments[6])
{
    struct user_regs_struct r = session->saved.registers;
    r.orig_rax = (uint64_t)-1; /* or the kernel would restart the interrupted call */
    r.eflags &= ~(uint64_t)DIRECTION_FLAG;
    r.rip = session->system_call;
    r.rsp = session->saved.frame;
    r.rax = (uint64_t)number;
    r.rdi = arguments[0], r.rsi = arguments[1], r.rdx = arguments[2];
    r.r10 = arguments[3], r.r8 = arguments[4], r.r9 = arguments[5];
    return r;
}

/* A fault whose signal is blocked would bypass the program's handler. */
static bool block_signals(const struct session *session)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
    uint64_t mask = UINT64_MAX;
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
        mask &= ~(UINT64_C(1) << (faults[i] - 1));
    return thread_set_signal_mask(session->thread, mask | session->saved.signal_mask);
}

/* Leaves the thread stopped just after the call, with the result in rax. False if it has ended. */
static bool make_system_call(const struct session *session, long number, const uint64_t arguments[6])
{
    struct traced_thread *thread = session->thread;
    struct user_regs_struct registers = registers_for_call(session, number, arguments);
    if (!thread_set_registers(thread, &registers) || !block_signals(session))
        return false;
    do {
        if (!thread_continue(thread, true) || !thread_wait(thread, UINT64_MAX))
            return false;
    } while (thread->state != THREAD_AT_SYSTEM_CALL);
    return thread_stop_again(thread);
}

static bool write_stub(const struct session *session, const struct injection *injection)
{
    const struct target *target = session->target;
    uint64_t at = session->start + DATA_OFFSET;
    struct stub_data data = {.errno_location = target->errno_location,
                             .dlerror_offset = target->dlerror_offset,
                             .dlopen = target->dlopen,
                             .dlsym = target->dlsym,
                             .dlerror = target->dlerror,
                             .library = at + offsetof(struct stub_data, library_text),
                             .dlopen_flags = (uint64_t)injection->dlopen_flags,
                             .function = at + offsetof(struct stub_data, function_text),
                             .argument = at + sizeof data,
                             .wait_nanoseconds = TAKE_OVER_NS,
                             .start = session->start,
                             .size = DATA_OFFSET};
    g_strlcpy(data.library_text, injection->library, sizeof data.library_text);
    g_strlcpy(data.function_text, injection->function, sizeof data.function_text);
    return process_memory_write(target->memory, session->start, stub_start, (size_t)(stub_end - stub_start)) &&
           process_memory_write(target->memory, at, &data, sizeof data) &&
           process_memory_write(target->memory, data.argument, injection->argument, injection->argument_size);
}

static uint64_t read_data(const struct session *session, size_t offset)
{
    uint64_t value = 0;
    process_memory_read(session->target->memory, session->start + DATA_OFFSET + offset, &value, sizeof value);
    return value;
}

/* True if the thread has done its work, and is stopped. */
static bool run_stub(const struct session *session, uint64_t deadline_ns)
{
    struct traced_thread *thread = session->thread;
    struct user_regs_struct r = registers_for_call(
        session, SYS_mprotect,
        (uint64_t[6]){session->start + CODE_SIZE, session->size - CODE_SIZE, PROT_READ | PROT_WRITE});
    r.r15 = r.rip;
    r.r14 = r.rsp;
    r.rbx = session->start + DATA_OFFSET;
    r.rip = session->start;
    if (!thread_set_registers(thread, &r))
        return false;
    while (!read_data(session, offsetof(struct stub_data, is_finished)) && os_monotonic_ns() < deadline_ns &&
           thread->state != THREAD_RELEASED) {
        if (thread->state != THREAD_RUNNING)
            thread_continue(thread, false);
        thread_wait(thread, os_monotonic_ns() + POLL_NS);
    }
    return thread_stop_again(thread) && read_data(session, offsetof(struct stub_data, is_finished));
}

static bool collect_result(const struct session *session, const struct injection *injection, struct error *error)
{
    uint64_t message = read_data(session, offsetof(struct stub_data, message));
    g_autofree char *text = message ? process_memory_text(session->target->memory, message) : NULL;
    if (text && strstr(text, injection->function))
        return error_set(error, "it has an older version of libspall-alloc loaded");
    if (text)
        return error_set(error, "it cannot load the library: %.600s", text);
    process_memory_read(session->target->memory, read_data(session, offsetof(struct stub_data, argument)),
                        injection->argument, injection->argument_size);
    return true;
}

static bool run_steps(struct session *session, const struct injection *injection, uint64_t deadline_ns,
                      struct error *error)
{
    struct traced_thread *thread = session->thread;
    const uint64_t mapping[6] = {0, session->size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, (uint64_t)-1, 0};
    if (!make_system_call(session, SYS_mmap, mapping))
        return error_set(error, "it has ended");
    session->start = thread->registers.rax;
    if (-session->start <= MAX_ERRNO) {
        saved_state_restore(&session->saved, thread);
        return error_set(error, "it may not map code: %s", g_strerror((int)-session->start));
    }
    bool is_done =
        write_stub(session, injection) || error_set(error, "its code cannot be written: %s", g_strerror(errno));
    if (is_done && !run_stub(session, deadline_ns))
        return error_set(error, thread->state == THREAD_RELEASED
                                    ? "it has ended"
                                    : "its thread did not finish in time, and may be waiting for the loader's lock");
    bool has_gone_on = is_done && thread->pc - session->start >= CODE_SIZE;
    is_done = is_done && collect_result(session, injection, error);
    if (!has_gone_on && make_system_call(session, SYS_munmap, (uint64_t[6]){session->start, session->size}))
        saved_state_restore(&session->saved, thread);
    return is_done;
}

/* The loader is searched first, since --trace may have patched the returns in libc. */
static uint64_t find_system_call(const struct target *target)
{
    static const uint8_t code[] = {0x0f, 0x05, 0xc3};
    uint64_t in_loader = target_find_code(target, target->loader, code, sizeof code);
    return in_loader ? in_loader : target_find_code(target, target->libc, code, sizeof code);
}

bool injection_run(const struct target *target, struct traced_thread *thread, const struct injection *injection,
                   uint64_t deadline_ns, struct error *error)
{
    struct session session = {.target = target,
                              .thread = thread,
                              .system_call = find_system_call(target),
                              .size = DATA_OFFSET + sizeof(struct stub_data) + injection->argument_size};
    bool is_done = saved_state_take(&session.saved, target, thread) && session.system_call
                       ? run_steps(&session, injection, deadline_ns, error)
                       : error_set(error, "the state of its thread could not be saved");
    thread_release(thread);
    saved_state_clear(&session.saved);
    return is_done;
}
