#include "backtrace/cache.h"

#include "os/process.h"

/* The loader's entry point, which runs the libraries' constructors, has no unwind table to mark it as outermost. */
static enum backtrace_end end_of(const struct walk *walk)
{
    return walk->rule.kind == RULE_OUTERMOST || os_is_thread_stack_end(walk->frame.pc, walk->frame.sp, false)
               ? BACKTRACE_WHOLE
               : BACKTRACE_BROKEN;
}

/* Finishes the walk of an unusual stack, and caches nothing. */
static OS_NOINLINE struct backtrace finish_plainly(struct backtrace_cache *cache, struct walk walk, uint32_t count,
                                                   bool has_moved)
{
    while (has_moved && count < BACKTRACE_CAPACITY) {
        cache->frames[count] = walk.frame.pc + walk.was_interrupted;
        has_moved = walk_step(&walk);
        count += !walk.rule.is_hidden;
    }
    return (struct backtrace){cache->frames, count, 0, has_moved ? BACKTRACE_TOO_DEEP : end_of(&walk)};
}

/* The first cached frame after `at` that no longer matches the stack, or BACKTRACE_CAPACITY if all match. */
__attribute__((no_sanitize("address", "thread"))) static inline uint32_t
first_changed(const struct backtrace_cache *cache, uint32_t at)
{
    const struct cached_frame *step = &cache->steps[at];
    if (!step->any_needs_fp) {
        const uint64_t *frame = &cache->frames[at + 1];
#pragma GCC unroll 4
        for (; frame < cache->frames + BACKTRACE_CAPACITY; frame++)
            if (cpu_plain_address(*(const uintptr_t *)(++step)->pc_at) != *frame)
                break;
        return (uint32_t)(frame - cache->frames);
    }
    for (step++; ++at < BACKTRACE_CAPACITY; step++)
        if (cpu_plain_address(*(const uintptr_t *)step->pc_at) != cache->frames[at] ||
            (step->needs_fp && step->fp_at && *(const uintptr_t *)(step->sp + (uintptr_t)step->fp_at) != step->fp))
            break;
    return at;
}

/* Puts the `count` new frames in front of the cached one at `at`. */
static inline struct backtrace keep(struct backtrace_cache *cache, uint32_t count, uint32_t at)
{
    uint32_t reused = BACKTRACE_CAPACITY - at;
    for (; count > 0; at--) {
        struct cached_frame step = cache->steps[--count];
        step.needs_fp |= at < BACKTRACE_CAPACITY && cache->steps[at].needs_fp && !cache->steps[at].fp_at;
        step.any_needs_fp = step.needs_fp || (at < BACKTRACE_CAPACITY && cache->steps[at].any_needs_fp);
        cache->steps[at - 1] = step;
        cache->frames[at - 1] = cache->frames[count];
    }
    SIGNAL_FENCE();
    cache->kept = BACKTRACE_CAPACITY - at;
    return (struct backtrace){cache->frames + at, cache->kept, reused, BACKTRACE_WHOLE};
}

struct backtrace backtrace_collect(struct backtrace_cache *cache, const struct cpu_frame *start,
                                   struct readable_range *readable)
{
    struct walk walk;
    walk_start(&walk, (struct cpu_frame){start->pc, start->sp, start->fp}, readable);
    walk_leave_library(&walk);
    uint32_t version = LOAD_ACQUIRE(rule_cache_version);
    uint32_t at = BACKTRACE_CAPACITY - (cache->rules_version == version ? cache->kept : 0);
    cache->kept = 0; /* in case a signal handler jumps out of this */
    SIGNAL_FENCE();
    cache->rules_version = version;
    struct cpu_frame_shape shape = {0};
    for (uint32_t count = 0;;) {
        const struct cpu_frame frame = walk.frame;
        while (at < BACKTRACE_CAPACITY && (cache->steps[at].sp < frame.sp || at <= count))
            at++;
        struct cached_frame *old = &cache->steps[at];
        if (at < BACKTRACE_CAPACITY && old->sp == frame.sp && cache->frames[at] == frame.pc &&
            (!old->needs_fp || old->fp == frame.fp) && frame.sp >= readable->start &&
            cache->steps[BACKTRACE_CAPACITY - 1].sp - readable->start <= readable->size) {
            uint32_t changed = first_changed(cache, at);
            if (changed == BACKTRACE_CAPACITY) {
                old->pc_at = frame.sp + (uintptr_t)shape.pc;
                old->fp_at = (int32_t)shape.fp;
                return keep(cache, count, at);
            }
            at = changed;
        }
        bool has_moved = walk_step(&walk);
        enum rule_kind kind = walk.rule.kind;
        cache->frames[count] = frame.pc;
        cache->steps[count] = (struct cached_frame){
            frame.sp, frame.fp, frame.sp + (uintptr_t)shape.pc, (int32_t)shape.fp, kind == RULE_FROM_FP, false};
        count += !walk.rule.is_hidden;
        if (kind == RULE_OUTERMOST && !walk.rule.is_hidden)
            return keep(cache, count, BACKTRACE_CAPACITY);
        shape = rule_shape(walk.rule);
        /* Only words between the two frames are known to be readable next time. */
        bool is_plain = (kind == RULE_FROM_SP || kind == RULE_FROM_FP) && shape.pc < 0 && shape.fp <= 0 &&
                        (uintptr_t) - (shape.pc < shape.fp ? shape.pc : shape.fp) <= walk.frame.sp - frame.sp;
        if (UNLIKELY(!has_moved || !is_plain || walk.rule.is_hidden || count == BACKTRACE_CAPACITY))
            return finish_plainly(cache, walk, count, has_moved);
    }
}
