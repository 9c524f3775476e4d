/* os/cpu.h for aarch64. */
#pragma once

#include <signal.h>
#include <stddef.h>

#include "os/memory.h"

#define CPU_NAME "aarch64"
#define CPU_ELF_MACHINE EM_AARCH64
#define CPU_MAX_PAGE_SIZE 65536
#define CPU_CLOCK_SOURCE "arch_sys_counter"
/* DWARF's numbers for the registers. */
#define CPU_DWARF_SP 31
#define CPU_DWARF_FP 29
#define CPU_DWARF_PC 32
#define CPU_HAS_LINK_REGISTER true
/* A signal handler's frame starts at least this far below the frame that it interrupts. */
#define CPU_SIGNAL_FRAME_MIN 4608

/* The frame that the current function returns to. The frame record may lie anywhere in the frame. */
#define CPU_CALLER_FRAME()                                                                                             \
    ((struct cpu_frame){(uintptr_t)__builtin_return_address(0), CPU_CALLER_SP(),                                       \
                        *(const uintptr_t *)__builtin_frame_address(0)})

static inline uint64_t cpu_ticks(void)
{
    /* Like rdtsc it may be read a little early. The reader allows for that, so no barrier is needed. */
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}

static inline void cpu_relax(void)
{
    /* On most cores `yield` takes no time at all. */
    __asm__ volatile("isb");
}

static inline bool cpu_swap_if(_Atomic uintptr_t *word, uintptr_t expected, uintptr_t desired)
{
    /* A signal between the two makes the store fail. The compiler's own version would be a call into libgcc. */
    uintptr_t seen;
    uint32_t has_failed;
    __asm__ volatile("1: ldxr %0, %2\n\t"
                     "cmp %0, %3\n\t"
                     "b.ne 2f\n\t"
                     "stxr %w1, %4, %2\n\t"
                     "cbnz %w1, 1b\n"
                     "2:"
                     : "=&r"(seen), "=&r"(has_failed), "+Q"(*(uintptr_t *)word)
                     : "r"(expected), "r"(desired)
                     : "cc", "memory");
    return seen == expected;
}

/* FPSR's flags and FPCR's controls share a word. They collide only in FPCR's lowest bits, which move to the top. */
enum { FPSR_FLAGS = 0x0800009f, FPCR_LOW_CONTROLS = 0x7, FPCR_OTHER_CONTROLS = 0x07ffff00, FPCR_LOW_SHIFT = 28 };

static inline uint32_t cpu_float_state_enter(void)
{
    uint64_t control, status;
    __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(control), "=r"(status) : : "memory");
    if (control)
        __asm__ volatile("msr fpcr, xzr" : : : "memory");
    return (uint32_t)((status & FPSR_FLAGS) | (control & FPCR_OTHER_CONTROLS) |
                      (control & FPCR_LOW_CONTROLS) << FPCR_LOW_SHIFT);
}

static inline void cpu_float_state_leave(uint32_t saved)
{
    uint64_t control = (saved & FPCR_OTHER_CONTROLS) | (saved >> FPCR_LOW_SHIFT & FPCR_LOW_CONTROLS);
    if (control)
        __asm__ volatile("msr fpcr, %0" : : "r"(control) : "memory");
    __asm__ volatile("msr fpsr, %0" : : "r"((uint64_t)(saved & FPSR_FLAGS)) : "memory");
}

/* In words, which allows frames of 8 MiB. The saved fp is given by its distance from the saved return address. */
enum { SHAPE_OFFSET_BITS = 21, SHAPE_DISTANCE_BITS = CPU_SHAPE_BITS - 2 * SHAPE_OFFSET_BITS };

static inline uint64_t shape_put(int64_t bytes, int position, int width)
{
    return ((uint64_t)(bytes / 8) & ((UINT64_C(1) << width) - 1)) << position;
}

static inline int64_t shape_get(uint64_t bits, int position, int width)
{
    return ((int64_t)(bits << (64 - position - width)) >> (64 - width)) * 8;
}

static inline uint64_t cpu_pack_shape(struct cpu_frame_shape shape)
{
    return shape_put(shape.cfa, 0, SHAPE_OFFSET_BITS) | shape_put(shape.pc, SHAPE_OFFSET_BITS, SHAPE_OFFSET_BITS) |
           shape_put(shape.fp ? shape.fp - shape.pc : 0, 2 * SHAPE_OFFSET_BITS, SHAPE_DISTANCE_BITS);
}

static inline struct cpu_frame_shape cpu_unpack_shape(uint64_t bits)
{
    int64_t pc = shape_get(bits, SHAPE_OFFSET_BITS, SHAPE_OFFSET_BITS);
    int64_t distance = shape_get(bits, 2 * SHAPE_OFFSET_BITS, SHAPE_DISTANCE_BITS);
    return (struct cpu_frame_shape){shape_get(bits, 0, SHAPE_OFFSET_BITS), pc, distance ? pc + distance : 0};
}

static inline uintptr_t cpu_plain_address(uintptr_t saved)
{
    /* xpaclri, which does nothing on a processor that has no pointer authentication. */
    register uintptr_t link __asm__("x30") = saved;
    __asm__("hint #7" : "+r"(link));
    return link;
}

/* The signal trampoline is the kernel's, or an emulator's. Its two instructions and its frame are part of the ABI. */
static inline bool cpu_is_signal_return(uintptr_t address, struct cpu_frame_shape *shape)
{
    const uint32_t mov_x8_rt_sigreturn = 0xd2801168;
    const uint32_t svc_0 = 0xd4000001;
    const uint32_t *code = (const uint32_t *)((address + 1) & ~(uintptr_t)3);
    if (!os_is_readable((uintptr_t)code) || code[0] != mov_x8_rt_sigreturn || code[1] != svc_0)
        return false;
    const int64_t saved = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext);
    *shape = (struct cpu_frame_shape){saved + (int64_t)offsetof(mcontext_t, sp),
                                      saved + (int64_t)offsetof(mcontext_t, regs[30]),
                                      saved + (int64_t)offsetof(mcontext_t, regs[29])};
    return true;
}
