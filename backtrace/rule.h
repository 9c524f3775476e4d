/* How to get from a frame to its caller's, at one code address. "CFA" is the caller's stack pointer. */
#pragma once

#include "os/cpu.h"

/* cfa, pc and fp stand for the offsets in struct cpu_frame_shape. */
enum rule_kind {
    RULE_FROM_SP = 1, /* CFA = sp + cfa. The return address is at CFA + pc, and the caller's fp at CFA + fp, or
                         unchanged if that offset is 0 */
    RULE_FROM_FP,     /* the same, with CFA = fp + cfa */
    RULE_REALIGNED,   /* CFA is stored at fp + cfa, the return address at CFA + pc, and the caller's fp at fp + fp */
    RULE_SIGNAL,      /* the interrupted sp and pc are stored at sp + cfa, its fp at sp + fp, and its link register,
                         if there is one, at sp + pc */
    RULE_IN_LINK,     /* as RULE_FROM_SP, with the return address in the link register */
    RULE_FP_AT_CFA,   /* the caller's fp is at the CFA itself, where Windows leaves room to save registers. That is sp +
                         cfa, or fp + cfa if the fp offset is not 0 */
    RULE_OUTERMOST,   /* there is no caller */
    RULE_NO_TABLES,   /* in a module, but it cannot be unwound */
    RULE_NO_MODULE,   /* generated code, most likely */
};

union rule {
    struct {
        uint32_t shape_low;
        uint16_t shape_high;
        uint8_t kind;
        uint8_t is_hidden; /* left out of backtraces: this library's frame, a trampoline's, or a null return address */
    };
    uint64_t bits;
};

static inline struct cpu_frame_shape rule_shape(union rule rule)
{
    return cpu_unpack_shape(rule.bits);
}

static inline union rule rule_make(enum rule_kind kind, struct cpu_frame_shape shape)
{
    union rule rule = {.bits = cpu_pack_shape(shape)};
    struct cpu_frame_shape kept = rule_shape(rule);
    if (kept.cfa != shape.cfa || kept.pc != shape.pc || kept.fp != shape.fp)
        return (union rule){.kind = RULE_NO_TABLES};
    rule.kind = (uint8_t)kind;
    return rule;
}
