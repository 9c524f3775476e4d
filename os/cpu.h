/* What depends on the instruction set. Any thread; no allocation; signal-safe. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "os/compiler.h"

#if !defined(__x86_64__) || !defined(__linux__)
#error "spall-alloc supports only Linux on x86-64"
#endif

#define CPU_PAGE_SIZE 4096
#define CPU_CLOCK_SOURCE "tsc"
#define CPU_LIBUNWIND "libunwind-x86_64.so.8"
#define CPU_LIBUNWIND_FP UNW_X86_64_RBP
/* A signal handler's frame starts at least this far below the frame that it interrupts. */
#define CPU_SIGNAL_FRAME_MIN 640

/* All that it takes to unwind from a frame. */
struct cpu_frame {
    uintptr_t pc, sp, fp;
};

/* The frame that the current function returns to. Gives that function a frame pointer. */
#define CPU_CALLER_FRAME()                                                                                             \
    ((struct cpu_frame){(uintptr_t)__builtin_return_address(0), (uintptr_t)__builtin_frame_address(0) + 16,            \
                        *(const uintptr_t *)__builtin_frame_address(0)})

/* The caller's stack pointer at its call of the current function. */
#define CPU_CALLER_SP() ((uintptr_t)__builtin_dwarf_cfa())

static inline uint64_t cpu_ticks(void)
{
    return __builtin_ia32_rdtsc();
}

static inline void cpu_relax(void)
{
    __builtin_ia32_pause();
}

/* A compare-and-swap that no signal can split, without the cost of being atomic between processors. */
static inline bool cpu_swap_if(_Atomic uintptr_t *word, uintptr_t expected, uintptr_t desired)
{
    bool is_swapped;
    __asm__ volatile("cmpxchg %3, %1"
                     : "=@ccz"(is_swapped), "+m"(*(uintptr_t *)word), "+a"(expected)
                     : "r"(desired)
                     : "memory");
    return is_swapped;
}

/* Our arithmetic must not raise the program's floating-point flags, trip its traps or obey its rounding mode. */
static inline uint32_t cpu_float_state_enter(void)
{
    const uint32_t masked_and_nearest = 0x1f80;
    uint32_t saved;
    __asm__ volatile("stmxcsr %0\n\tldmxcsr %1" : "=m"(saved) : "m"(masked_and_nearest) : "memory");
    return saved;
}

static inline void cpu_float_state_leave(uint32_t saved)
{
    __asm__ volatile("ldmxcsr %0" : : "m"(saved) : "memory");
}

/* Calls function(argument) with the stack pointer at `top`, which is 16-byte aligned. */
void cpu_call_on_stack(void (*function)(void *), void *argument, void *top);
