#include "backtrace/walk.h"

#include "os/memory.h"

/* A frame that is larger than this starts a new range instead of being probed all the way. */
enum { MAX_PROBED_GAP = 64 * CPU_PAGE_SIZE };

bool walk_probe_address(struct readable_range *readable, uintptr_t address)
{
    while (address - (readable->start + readable->size) < MAX_PROBED_GAP &&
           os_is_readable(readable->start + readable->size))
        readable->size += CPU_PAGE_SIZE;
    if (address - readable->start < readable->size)
        return true;
    if (address < CPU_PAGE_SIZE || !os_is_readable(address))
        return false;
    *readable = (struct readable_range){address & ~(uintptr_t)(CPU_PAGE_SIZE - 1), CPU_PAGE_SIZE};
    return true;
}

static bool read_interrupted(struct walk *walk, struct cpu_frame_shape shape, struct cpu_frame *caller)
{
    uintptr_t sp = walk->frame.sp;
    return walk_read(walk, sp + (uintptr_t)shape.cfa, &caller->sp) && caller->sp != sp &&
           walk_read(walk, sp + (uintptr_t)shape.cfa + sizeof sp, &caller->pc) &&
           walk_read(walk, sp + (uintptr_t)shape.fp, &caller->fp) &&
           (!CPU_HAS_LINK_REGISTER || walk_read(walk, sp + (uintptr_t)shape.pc, walk->link));
}

static bool read_realigned(struct walk *walk, struct cpu_frame_shape shape, struct cpu_frame *caller)
{
    uintptr_t fp = walk->frame.fp;
    return walk_read(walk, fp + (uintptr_t)shape.cfa, &caller->sp) && caller->sp > walk->frame.sp &&
           walk_read(walk, fp + (uintptr_t)shape.fp, &caller->fp) &&
           walk_read(walk, caller->sp + (uintptr_t)shape.pc, &caller->pc);
}

static bool read_fp_at_cfa(struct walk *walk, struct cpu_frame_shape shape, struct cpu_frame *caller)
{
    caller->sp = (shape.fp ? walk->frame.fp : walk->frame.sp) + (uintptr_t)shape.cfa;
    return caller->sp > walk->frame.sp && walk_read(walk, caller->sp, &caller->fp) &&
           walk_read(walk, caller->sp + (uintptr_t)shape.pc, &caller->pc);
}

/* Only a signal can catch a frame with its return address still in the register. */
static bool read_from_link(struct walk *walk, struct cpu_frame_shape shape, struct cpu_frame *caller)
{
    *caller = (struct cpu_frame){*walk->link, walk->frame.sp + (uintptr_t)shape.cfa, walk->frame.fp};
    return walk->was_interrupted && shape.cfa >= 0 &&
           (!shape.fp || walk_read(walk, caller->sp + (uintptr_t)shape.fp, &caller->fp));
}

bool walk_step_unusual(struct walk *walk)
{
    enum rule_kind kind = walk->rule.kind;
    struct cpu_frame_shape shape = rule_shape(walk->rule);
    struct cpu_frame caller;
    bool is_signal = kind == RULE_SIGNAL;
    if (!(is_signal && read_interrupted(walk, shape, &caller)) &&
        !(kind == RULE_REALIGNED && read_realigned(walk, shape, &caller)) &&
        !(kind == RULE_FP_AT_CFA && read_fp_at_cfa(walk, shape, &caller)) &&
        !(CPU_HAS_LINK_REGISTER && kind == RULE_IN_LINK && read_from_link(walk, shape, &caller)))
        return false;
    caller.pc = cpu_plain_address(caller.pc);
    walk->inner_pc = is_signal ? 0 : walk->frame.pc + walk->was_interrupted;
    walk->frame = caller;
    walk->was_interrupted = is_signal;
    return true;
}
