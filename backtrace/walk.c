#include "backtrace/walk.h"

#include "os/memory.h"
#include "os/process.h"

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

bool walk_step_unusual(struct walk *walk)
{
    union rule rule = walk->rule;
    if (rule.kind != RULE_REALIGNED && rule.kind != RULE_SIGNAL)
        return false;
    bool is_signal = rule.kind == RULE_SIGNAL;
    uintptr_t base = is_signal ? walk->frame.sp : walk->frame.fp;
    uintptr_t cfa_at = base + (uintptr_t)(intptr_t)rule.cfa_offset;
    struct cpu_frame caller;
    if (!walk_read(walk, cfa_at, &caller.sp) ||
        !walk_read(walk, base + (uintptr_t)(intptr_t)rule.fp_offset, &caller.fp) ||
        !walk_read(walk, is_signal ? cfa_at + sizeof caller.pc : caller.sp - sizeof caller.pc, &caller.pc))
        return false;
    if (is_signal ? caller.sp == walk->frame.sp : caller.sp <= walk->frame.sp)
        return false;
    walk->inner_pc = is_signal ? 0 : walk->frame.pc + walk->was_interrupted;
    walk->frame = caller;
    walk->was_interrupted = is_signal;
    return true;
}

size_t walk_backtrace(struct cpu_frame start, struct readable_range *readable, uint64_t *frames, size_t capacity,
                      enum backtrace_end *end)
{
    struct walk walk;
    walk_start(&walk, start, readable);
    for (size_t count = 0; count < capacity;) {
        frames[count] = walk.frame.pc + walk.was_interrupted;
        bool moved = walk_step(&walk);
        count += !walk.rule.is_hidden;
        if (!moved) {
            /* The loader's entry point, under the libraries' constructors, has no table to say that it is the end. */
            bool is_whole =
                walk.rule.kind == RULE_OUTERMOST || os_is_thread_stack_end(walk.frame.pc, walk.frame.sp, false);
            *end = is_whole ? BACKTRACE_WHOLE : BACKTRACE_BROKEN;
            return count;
        }
    }
    *end = BACKTRACE_TOO_DEEP;
    return capacity;
}
