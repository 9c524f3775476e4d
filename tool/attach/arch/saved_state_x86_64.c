#include "tool/attach/arch/saved_state_x86_64.h"

#include <cpuid.h>
#include <linux/futex.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>

#include "tool/attach/injection.h"
#include "tool/process/memory.h"

enum { RED_ZONE = 128, XSAVE_ALIGNMENT = 64, XSAVE_LEAF = 0xd, SYSCALL_SIZE = 2 };
enum { MAX_SEARCHED_STACK = 1 << 20 };
/* The layout of the XSAVE area. */
enum { SOFTWARE_BYTES_OFFSET = 464, LEGACY_SIZE = 512, HEADER_END = 576 };
/* The kernel's codes for a system call that is to start again. */
enum { ERESTARTSYS = 512, ERESTARTNOINTR, ERESTARTNOHAND, ERESTART_RESTARTBLOCK = 516 };
/* The flags of a 64-bit frame: it has extended state, and the stack segment. */
enum { CONTEXT_FLAGS = 7 };

struct signal_frame {
    uint64_t return_address;
    ucontext_t context; /* its zero uc_stack is invalid, so the kernel leaves the alternate stack as it is */
};

/* The address to which signal handlers return, or 0. */
static uint64_t find_signal_return(const struct target *target)
{
    static const uint8_t code[] = {0x48, 0xc7, 0xc0, SYS_rt_sigreturn, 0, 0, 0, 0x0f, 0x05}; /* mov; syscall */
    return target_find_code(target, target->libc, code, sizeof code);
}

/* Returns the stack pointer that the outermost frame has saved, or 0. */
static uint64_t search_stack(const struct target *target, uint64_t sp, uint64_t end, GArray *places)
{
    const size_t registers = offsetof(struct signal_frame, context.uc_mcontext.gregs) / sizeof(uint64_t);
    uint64_t start = (sp & -sizeof sp) - sizeof sp; /* the handler may have just returned */
    size_t size = MIN(end - start, MAX_SEARCHED_STACK);
    g_autofree uint64_t *words = g_malloc(size);
    size_t count = process_memory_read(target->memory, start, words, size) / sizeof *words;
    uint64_t outer_sp = 0, signal_return = find_signal_return(target);
    for (size_t i = 0; i + registers + REG_RIP < count; i++) {
        if (words[i] == signal_return) {
            g_array_append_val(places, words[i + registers + REG_RIP]);
            outer_sp = words[i + registers + REG_RSP];
        }
    }
    return outer_sp - start < size ? 0 : outer_sp;
}

GArray *injection_interrupted_places(const struct target *target, const struct traced_thread *thread,
                                     const GArray *mappings)
{
    GArray *places = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    /* The first may be the alternate stack. */
    uint64_t sp = thread->sp;
    for (int stacks = 0; stacks < 2 && process_mapping_at(mappings, sp); stacks++)
        sp = search_stack(target, sp, process_mapping_at(mappings, sp)->end, places);
    return places;
}

bool injection_interrupted_call(const struct traced_thread *thread, struct blocked_call *call)
{
    const struct user_regs_struct *r = &thread->registers;
    *call = (struct blocked_call){(long)r->orig_rax, {r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9}, r->rsp, r->rip};
    long code = -(long)r->rax;
    return call->number >= 0 && ((code >= ERESTARTSYS && code <= ERESTARTNOHAND) || code == ERESTART_RESTARTBLOCK);
}

/* ptrace gives room for every feature of the processor. The kernel accepts only as much as the thread may use. */
static uint32_t used_vector_size(GBytes *registers)
{
    size_t size;
    const uint8_t *area = g_bytes_get_data(registers, &size);
    if (size < HEADER_END)
        return LEGACY_SIZE;
    uint64_t features;
    memcpy(&features, area + LEGACY_SIZE, sizeof features);
    uint32_t used = HEADER_END;
    for (unsigned feature = 2; feature < 64; feature++) {
        unsigned length, offset, unused;
        if ((features >> feature & 1) && __get_cpuid_count(XSAVE_LEAF, feature, &length, &offset, &unused, &unused))
            used = MAX(used, offset + length);
    }
    return (uint32_t)MIN(used, size);
}

size_t injection_stack_need(const struct traced_thread *thread)
{
    g_autoptr(GBytes) registers = thread_vector_registers(thread);
    return registers ? RED_ZONE + used_vector_size(registers) + 2 * XSAVE_ALIGNMENT + sizeof(struct signal_frame)
                     : SIZE_MAX;
}

/* Returns the address of the copy, or 0. */
static uint64_t write_vector_registers(const struct target *target, GBytes *registers, uint64_t end)
{
    const uint32_t last_word = FP_XSTATE_MAGIC2;
    uint32_t size = used_vector_size(registers);
    g_autofree uint8_t *area = g_malloc(size + sizeof last_word);
    memcpy(area, g_bytes_get_data(registers, NULL), size);
    memcpy(area + size, &last_word, sizeof last_word);
    struct _fpx_sw_bytes description = {.magic1 = size > LEGACY_SIZE ? FP_XSTATE_MAGIC1 : 0,
                                        .extended_size = size + (uint32_t)sizeof last_word,
                                        .xstate_size = size};
    /* ptrace has put the mask of the enabled features there. */
    memcpy(&description.xstate_bv, area + SOFTWARE_BYTES_OFFSET, sizeof description.xstate_bv);
    memcpy(area + SOFTWARE_BYTES_OFFSET, &description, sizeof description);
    uint64_t address = (end - description.extended_size) & -(uint64_t)XSAVE_ALIGNMENT;
    return process_memory_write(target->memory, address, area, description.extended_size) ? address : 0;
}

/* After an earlier stop, a sleep goes on as restart_syscall, which rt_sigreturn would make fail. The original was poll,
 * a kind of nanosleep or a futex wait, and the arguments usually tell which. libc itself repeats a failed futex wait.
 */
static uint64_t call_to_repeat(const struct blocked_call *call)
{
    const uint64_t *arguments = call->arguments;
    if (call->number != SYS_restart_syscall)
        return (uint64_t)call->number;
    if (arguments[0] <= CLOCK_TAI && arguments[1] == 0 && (int64_t)arguments[2] > UINT32_MAX)
        return SYS_clock_nanosleep;
    uint64_t futex_operation = arguments[1] & (uint32_t)FUTEX_CMD_MASK;
    bool is_count = arguments[1] <= UINT16_MAX && futex_operation != FUTEX_WAIT && futex_operation != FUTEX_WAIT_BITSET;
    return is_count ? SYS_poll : SYS_restart_syscall;
}

static void describe_registers(const struct traced_thread *thread, greg_t *saved)
{
    struct user_regs_struct r = thread->registers;
    struct blocked_call call;
    if (injection_interrupted_call(thread, &call)) {
        r.rax = call_to_repeat(&call);
        r.rip -= SYSCALL_SIZE;
    }
    const uint64_t values[] = {[REG_R8] = r.r8,
                               [REG_R9] = r.r9,
                               [REG_R10] = r.r10,
                               [REG_R11] = r.r11,
                               [REG_R12] = r.r12,
                               [REG_R13] = r.r13,
                               [REG_R14] = r.r14,
                               [REG_R15] = r.r15,
                               [REG_RDI] = r.rdi,
                               [REG_RSI] = r.rsi,
                               [REG_RBP] = r.rbp,
                               [REG_RBX] = r.rbx,
                               [REG_RDX] = r.rdx,
                               [REG_RAX] = r.rax,
                               [REG_RCX] = r.rcx,
                               [REG_RSP] = r.rsp,
                               [REG_RIP] = r.rip,
                               [REG_EFL] = r.eflags,
                               [REG_CSGSFS] = r.cs | r.ss << 48};
    memcpy(saved, values, sizeof values);
}

bool saved_state_take(struct saved_state *state, const struct target *target, const struct traced_thread *thread)
{
    *state = (struct saved_state){.registers = thread->registers, .vector_registers = thread_vector_registers(thread)};
    if (!state->vector_registers || !thread_signal_mask(thread, &state->signal_mask))
        return false;
    uint64_t vectors = write_vector_registers(target, state->vector_registers, thread->sp - RED_ZONE);
    struct signal_frame frame = {.return_address = find_signal_return(target), .context.uc_flags = CONTEXT_FLAGS};
    describe_registers(thread, frame.context.uc_mcontext.gregs);
    frame.context.uc_mcontext.fpregs = (fpregset_t)vectors;
    memcpy(&frame.context.uc_sigmask, &state->signal_mask, sizeof state->signal_mask);
    state->frame = vectors - sizeof frame;
    return vectors && frame.return_address && process_memory_write(target->memory, state->frame, &frame, sizeof frame);
}

void saved_state_clear(struct saved_state *state)
{
    g_clear_pointer(&state->vector_registers, g_bytes_unref);
}

bool saved_state_restore(const struct saved_state *state, struct traced_thread *thread)
{
    /* Until the last step, the thread is still on its way to the frame. */
    return thread_set_vector_registers(thread, state->vector_registers) &&
           thread_set_signal_mask(thread, state->signal_mask) && thread_set_registers(thread, &state->registers);
}
