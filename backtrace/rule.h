/* How to get from a frame to its caller's, at one code address. "CFA" is the caller's stack pointer. */
#pragma once

#include <stdint.h>

enum rule_kind {
    RULE_FROM_SP = 1, /* CFA = sp + cfa_offset. The caller's fp is at CFA + fp_offset, or unchanged if that is 0 */
    RULE_FROM_FP,     /* the same, with CFA = fp + cfa_offset */
    RULE_REALIGNED,   /* CFA is stored at fp + cfa_offset, and the caller's fp at fp + fp_offset */
    RULE_SIGNAL,      /* the interrupted sp and pc are stored at sp + cfa_offset, and its fp at sp + fp_offset */
    RULE_OUTERMOST,   /* there is no caller */
    RULE_NO_TABLES,   /* in a module, but it cannot be unwound */
    RULE_NO_MODULE,   /* generated code, most likely */
};

union rule {
    struct {
        int32_t cfa_offset;
        int16_t fp_offset;
        uint8_t kind;
        uint8_t is_hidden; /* no frame of the program's: this library's, or a null return address */
    };
    uint64_t bits;
};
