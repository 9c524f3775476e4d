/* os/cpu.h for x86-64. */
#pragma once

#define CPU_NAME "x86-64"
#define CPU_ELF_MACHINE EM_X86_64
#define CPU_MAX_PAGE_SIZE 4096
#define CPU_CLOCK_SOURCE "tsc"
/* DWARF's numbers for the registers. */
#define CPU_DWARF_SP 7
#define CPU_DWARF_FP 6
#define CPU_DWARF_PC 16
#define CPU_HAS_LINK_REGISTER false
/* A signal handler's frame starts at least this far below the frame that it interrupts. */
#define CPU_SIGNAL_FRAME_MIN 640

#ifdef _WIN64
/* The frame that the current function returns to. A frame pointer does not lead to the saved one here, so the library
 * is compiled to leave that register alone. */
#define CPU_CALLER_FRAME()                                                                                             \
    ((struct cpu_frame){(uintptr_t)__builtin_return_address(0), CPU_CALLER_SP(), cpu_frame_pointer()})

static OS_ALWAYS_INLINE uintptr_t cpu_frame_pointer(void)
{
    uintptr_t fp;
    __asm__ volatile("movq %%rbp, %0" : "=r"(fp));
    return fp;
}
#else
/* The frame that the current function returns to. Gives that function a frame pointer. */
#define CPU_CALLER_FRAME()                                                                                             \
    ((struct cpu_frame){(uintptr_t)__builtin_return_address(0), (uintptr_t)__builtin_frame_address(0) + 16,            \
                        *(const uintptr_t *)__builtin_frame_address(0)})
#endif

static inline uint64_t cpu_ticks(void)
{
    return __builtin_ia32_rdtsc();
}

static inline void cpu_relax(void)
{
    __builtin_ia32_pause();
}

static inline bool cpu_swap_if(_Atomic uintptr_t *word, uintptr_t expected, uintptr_t desired)
{
    /* Without the lock prefix, which is the expensive part. */
    bool is_swapped;
    __asm__ volatile("cmpxchg %3, %1"
                     : "=@ccz"(is_swapped), "+m"(*(uintptr_t *)word), "+a"(expected)
                     : "r"(desired)
                     : "memory");
    return is_swapped;
}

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

/* The return address is always just below the CFA. */
static inline uint64_t cpu_pack_shape(struct cpu_frame_shape shape)
{
    return (uint32_t)shape.cfa | (uint64_t)(uint16_t)shape.fp << 32;
}

static inline struct cpu_frame_shape cpu_unpack_shape(uint64_t bits)
{
    return (struct cpu_frame_shape){(int32_t)bits, -(int64_t)sizeof(uintptr_t), (int16_t)(bits >> 32)};
}

static inline uintptr_t cpu_plain_address(uintptr_t saved)
{
    return saved;
}

/* On x86-64 the signal trampoline is libc's, and has an unwind table. */
static inline bool cpu_is_signal_return(uintptr_t address, struct cpu_frame_shape *shape)
{
    (void)address, (void)shape;
    return false;
}
