#include "runtime/patch/stub.h"

#include <cpuid.h>

/* The parts of the processor's state that our code or libc's may change: x87, SSE, AVX, AVX-512 and APX. */
enum { CHANGED_STATE = 0xe7 | 1 << 19, LEGACY_SIZE = 512, HEADER_SIZE = 64, STATE_LEAF = 0xd };

__attribute__((used)) uint32_t stub_state_mask; /* 0 without XSAVE */
__attribute__((used)) uint64_t stub_state_size;
void stub_entry(void) OS_HIDDEN;

#define PUSH(name) "push %" #name "; .cfi_adjust_cfa_offset 8\n"
#define POP(name) "pop %" #name "; .cfi_adjust_cfa_offset -8\n"

/* clang-format off */
/* lahf and seto, with sahf and an add to undo them, are much quicker than pushf and popf. */
#define LEAVE                                                \
    ".cfi_remember_state\n"                                  \
    "leave; .cfi_def_cfa %rsp, 40; .cfi_restore %rbp\n"      \
    POP(rax) POP(rdi) POP(rax)                               \
    "add $127, %al; sahf\n"                                  \
    POP(rax)                                                 \
    "ret; .cfi_restore_state\n"

__asm__(".pushsection .text\n"
        ".p2align 6\n"
        ".globl stub_entry; .hidden stub_entry; .type stub_entry, @function\n"
        "stub_entry: .cfi_startproc\n"
        "endbr64\n"
        PUSH(rax)
        "lahf; seto %al\n"
        PUSH(rax) PUSH(rdi)
        "push $0; .cfi_adjust_cfa_offset 8\n"
        PUSH(rbp) ".cfi_rel_offset %rbp, 0\n"
        "mov %rsp, %rbp; .cfi_def_cfa_register %rbp\n"
        "mov %rsp, %rdi\n"
        "and $-16, %rsp\n"
        "mov 40(%rbp), %rax\n" /* the operands */
        "cmpb $1, 3(%rax)\n"   /* their flags, against HOOK_IS_ENTRY */
        "ja .Lany\n"
        "jb .Lreturn\n"
        "call patched_hook_enter\n"
        "cmpq $-1, 8(%rbp)\n"  /* STUB_DONE */
        "jne .Lany\n"
        LEAVE
        ".Lreturn: call patched_hook_return\n"
        "cmpq $-1, 8(%rbp)\n"
        "jne .Lany\n"
        LEAVE

        ".Lany: mov %rbp, %rsp\n"
        "push %rcx; push %rdx; push %rsi; push %r8; push %r9; push %r10; push %r11\n"
        "and $-16, %rsp\n"
        "mov %rbp, %rdi\n"
        "call patched_hook_fast\n"
        "test %al, %al\n"
        "jz .Lslow\n"
        ".Ldone: lea -56(%rbp), %rsp\n"
        "pop %r11; pop %r10; pop %r9; pop %r8; pop %rsi; pop %rdx; pop %rcx\n"
        LEAVE

        ".Lslow:\n"
        "sub stub_state_size(%rip), %rsp\n"
        "and $-64, %rsp\n"
        "mov %rbp, %rdi\n"
        "mov stub_state_mask(%rip), %eax\n"
        "xor %edx, %edx\n"
        "test %eax, %eax\n"
        "jz .Llegacy\n"
        ".irp word, 0, 1, 2, 3, 4, 5, 6, 7\n"
        "mov %rdx, 512 + 8 * \\word(%rsp)\n"
        ".endr\n"
        "xsave64 (%rsp)\n"
        "call patched_hook_slow\n"
        "mov stub_state_mask(%rip), %eax\n"
        "xor %edx, %edx\n"
        "xrstor64 (%rsp)\n"
        "jmp .Ldone\n"

        ".Llegacy: fxsave64 (%rsp)\n"
        "call patched_hook_slow\n"
        "fxrstor64 (%rsp)\n"
        "jmp .Ldone\n"
        ".cfi_endproc\n"
        ".size stub_entry, . - stub_entry\n"
        ".popsection\n");
/* clang-format on */

static void measure_state(void)
{
    unsigned eax, ebx, ecx, edx;
    uint64_t size = LEGACY_SIZE + HEADER_SIZE;
    __cpuid(1, eax, ebx, ecx, edx);
    if (ecx & bit_OSXSAVE) {
        __asm__("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
        stub_state_mask = eax & CHANGED_STATE;
    }
    for (unsigned part = 2; stub_state_mask >> part; part++) {
        if (!(stub_state_mask >> part & 1))
            continue;
        __cpuid_count(STATE_LEAF, part, eax, ebx, ecx, edx);
        size = ebx + eax > size ? ebx + eax : size;
    }
    stub_state_size = size;
}

uintptr_t stub_prepare(void)
{
    if (!stub_state_size)
        measure_state();
    return (uintptr_t)stub_entry;
}

bool stub_has_shadow_stack(void)
{
    uintptr_t pointer = 0;
    __asm__ volatile("rdsspq %0" : "+r"(pointer)); /* does nothing if there is none */
    return pointer != 0;
}
