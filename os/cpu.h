/* What depends on the instruction set. Each processor has a header that defines all that is declared here.
 * Any thread; no allocation; signal-safe. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "os/compiler.h"

/* All that it takes to unwind from a frame. */
struct cpu_frame {
    uintptr_t pc, sp, fp;
};

/* Where a frame keeps its caller's registers, as offsets in bytes. backtrace/rule.h says from what. */
struct cpu_frame_shape {
    int64_t cfa, pc, fp;
};
enum { CPU_SHAPE_BITS = 48 };

/* The smallest page that there can be, and so a safe step for probing. CPU_MAX_PAGE_SIZE is the largest. */
#define CPU_PAGE_SIZE 4096

/* The caller's stack pointer at its call of the current function. */
#define CPU_CALLER_SP() ((uintptr_t)__builtin_dwarf_cfa())

static inline uint64_t cpu_ticks(void);
static inline void cpu_relax(void);

/* A compare-and-swap that no signal can split. It orders nothing between processors. */
static inline bool cpu_swap_if(_Atomic uintptr_t *word, uintptr_t expected, uintptr_t desired);

/* Our arithmetic must not raise the program's floating-point flags, trip its traps or obey its rounding mode. */
static inline uint32_t cpu_float_state_enter(void);
static inline void cpu_float_state_leave(uint32_t saved);

/* A shape fits into CPU_SHAPE_BITS if unpacking gives it back unchanged. */
static inline uint64_t cpu_pack_shape(struct cpu_frame_shape shape);
static inline struct cpu_frame_shape cpu_unpack_shape(uint64_t bits);

/* A return address as it was saved, without the signature that pointer authentication may have added. */
static inline uintptr_t cpu_plain_address(uintptr_t saved);

/* Whether a frame at `address` is the return from a signal handler, where no unwind table would say so. */
static inline bool cpu_is_signal_return(uintptr_t address, struct cpu_frame_shape *shape);

#if defined(__x86_64__) && (defined(_WIN64) || (defined(__linux__) && defined(__LP64__)))
#include "os/arch/cpu_x86_64.h"
#elif defined(__linux__) && defined(__LP64__) && defined(__AARCH64EL__)
#include "os/arch/cpu_aarch64.h"
#else
#error "spall-alloc supports only Linux on x86-64 and aarch64, and Windows on x86-64"
#endif
