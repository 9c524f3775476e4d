/* Walks the calling thread's stack by cached rules. Wrong tables or a damaged stack end the walk and never fault.
 * Any thread; no allocation; signal-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "backtrace/rule_cache.h"
#include "os/cpu.h"
#include "os/loader.h"

/* Stack pages that are known to be readable. Each thread keeps one between walks; zero is empty. */
struct readable_range {
    uintptr_t start, size;
};

struct walk {
    struct cpu_frame frame;
    uintptr_t inner_pc;   /* of the frame that the last step left, or 0 */
    bool was_interrupted; /* frame.pc is where a signal struck, and not a return address */
    union rule rule;      /* of the frame that the last step tried to leave */
    struct readable_range *readable;
    uintptr_t link[CPU_HAS_LINK_REGISTER]; /* of an interrupted frame; takes no room where there is no such register */
};

bool walk_probe_address(struct readable_range *readable, uintptr_t address);

static inline void walk_start(struct walk *walk, struct cpu_frame frame, struct readable_range *readable)
{
    *walk = (struct walk){.frame = frame, .readable = readable};
    /* The word below frame.sp is in one of our frames, so it is readable. The old range may be on a stack that is
     * gone. */
    uintptr_t written = frame.sp - sizeof(uintptr_t);
    if (UNLIKELY(written - readable->start >= readable->size)) {
        uintptr_t page = written & ~(uintptr_t)(CPU_PAGE_SIZE - 1);
        readable->size = page + CPU_PAGE_SIZE == readable->start ? readable->size + CPU_PAGE_SIZE : CPU_PAGE_SIZE;
        readable->start = page;
    }
}

__attribute__((no_sanitize("address", "thread"))) static inline bool walk_read(struct walk *walk, uintptr_t address,
                                                                               uintptr_t *word)
{
    if (UNLIKELY(address % sizeof *word != 0))
        return false;
    if (UNLIKELY(address - walk->readable->start >= walk->readable->size) &&
        !walk_probe_address(walk->readable, address))
        return false;
    *word = *(const uintptr_t *)address;
    return true;
}

bool walk_step_unusual(struct walk *walk);

/* Moves to the caller. If it cannot, the frame stays, and walk->rule.kind is RULE_OUTERMOST only at a proper end. */
static OS_ALWAYS_INLINE bool walk_step(struct walk *walk)
{
    struct cpu_frame *frame = &walk->frame;
    /* A call may be its function's last instruction, so the return address itself may lie in the next one. */
    union rule rule = walk->rule = rule_cache_get(frame->pc + walk->was_interrupted - 1);
    if (UNLIKELY(rule.kind != RULE_FROM_SP && rule.kind != RULE_FROM_FP)) {
        struct walk copy = *walk; /* lets the compiler keep the caller's walk in registers */
        bool moved = walk_step_unusual(&copy);
        *walk = copy;
        return moved;
    }
    struct cpu_frame_shape shape = rule_shape(rule);
    uintptr_t cfa = (rule.kind == RULE_FROM_SP ? frame->sp : frame->fp) + (uintptr_t)shape.cfa;
    uintptr_t pc;
    uintptr_t fp = frame->fp;
    if (UNLIKELY(cfa <= frame->sp || !walk_read(walk, cfa + (uintptr_t)shape.pc, &pc) ||
                 (shape.fp && !walk_read(walk, cfa + (uintptr_t)shape.fp, &fp))))
        return false;
    walk->inner_pc = frame->pc + walk->was_interrupted;
    *frame = (struct cpu_frame){cpu_plain_address(pc), cfa, fp};
    walk->was_interrupted = false;
    return true;
}

/* Steps out of this library's own frames, which are there only if the compiler made no tail calls. */
static inline void walk_leave_library(struct walk *walk)
{
    while (UNLIKELY(os_is_own_address(walk->frame.pc)) && walk_step(walk)) {
    }
}
