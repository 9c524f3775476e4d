/* Functions whose shapes real programs seldom have. Each is int f(int), for 0 to 3. Nothing is aligned, so there is no
 * padding except where it is written out. */
.macro function name
    .globl \name
    .type \name, @function
\name:
    .cfi_startproc
.endm
.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm
.macro save register
    push \register
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset \register, 0
.endm
.macro restore register
    pop \register
    .cfi_adjust_cfa_offset -8
    .cfi_restore \register
.endm
/* Lists a function for patch_shapes.c. */
.macro shape name
    .pushsection shapes, "aw"
    .quad \name
    .popsection
    function \name
.endm

.text
function helper
    lea 100(%rdi), %eax
    add $1, %eax
    ret
end helper

/* Entries of the table lie within five bytes of the returns, and one is also reached from the instruction before. */
shape table_into_exit
    mov %edi, %edi
    mov $7, %eax
    lea .Lcases(%rip), %rdx
    movslq (%rdx,%rdi,4), %rcx
    add %rdx, %rcx
    jmp *%rcx
.Lcase0: add $1000, %eax
.Lcase1: inc %eax
.Lcase2: inc %eax
    ret
    .fill 2, 1, 0x90
.Lcase3: ret
    .fill 4, 1, 0x90
end table_into_exit
.section .rodata
.p2align 2
.Lcases: .long .Lcase0 - .Lcases, .Lcase1 - .Lcases, .Lcase2 - .Lcases, .Lcase3 - .Lcases
.text

/* The return is one byte, a table leads to it, and another function follows. */
shape table_to_lone_return
    and $1, %edi
    mov $9, %eax
    lea .Llone(%rip), %rdx
    movslq (%rdx,%rdi,4), %rcx
    add %rdx, %rcx
    jmp *%rcx
.Llone0: add $1000, %eax
.Llone1: ret
end table_to_lone_return
.section .rodata
.Llone: .long .Llone0 - .Llone, .Llone1 - .Llone
.text

/* One jump is a computed goto for 0 and 1, and a tail call for 2 and 3. The red zone is in use across it. */
shape goto_or_tail_call
    mov %edi, %edi
    movl $40, -4(%rsp)
    movl $2, -128(%rsp)
    lea .Llabels(%rip), %rax
    jmp *(%rax,%rdi,8)
.Lgoto0: mov -4(%rsp), %eax
    add -128(%rsp), %eax
    ret
.Lgoto1: mov -128(%rsp), %eax
    ret
end goto_or_tail_call
.section .data.rel.ro, "aw"
.p2align 3
.Llabels: .quad .Lgoto0, .Lgoto1, helper, helper
.text

/* The table holds distances from a label, as `&&a - &&b` gives. */
shape label_distances
    mov %edi, %edi
    lea .Ldistances(%rip), %rdx
    movswq (%rdx,%rdi,2), %rcx
    lea .Lorigin(%rip), %rdx
    xor %eax, %eax
    add %rdx, %rcx
    jmp *%rcx
.Lorigin: add $1000, %eax
.Lnear: inc %eax
    ret
    .fill 2, 1, 0x90
end label_distances
.section .rodata
.Ldistances: .short 0, .Lnear - .Lorigin, 0, .Lnear - .Lorigin, -1000
.text

shape unrolled_loop
    mov %edi, %edi
    lea 1f(%rip), %rdx
    xor %eax, %eax
    lea (%rdx,%rdi,2), %rdx
    jmp *%rdx
1:  inc %eax
    inc %eax
    inc %eax
    inc %eax
    ret
end unrolled_loop

shape loop_at_entry
    dec %edi
    jns loop_at_entry
    lea 77(%rdi), %eax
    ret
end loop_at_entry

shape loop_after_endbr
    endbr64
1:  dec %edi
    jns 1b
    lea 78(%rdi), %eax
    ret
end loop_after_endbr

shape branch_into_entry
    xor %eax, %eax
1:  add $3, %eax
    dec %edi
    jns 1b
    add $1000, %eax
    ret
end branch_into_entry

shape branch_to_return
    mov $5, %eax
    test %edi, %edi
    jz 1f
    add $1000, %eax
1:  ret
end branch_to_return

shape conditional_tail_call
    cmp $2, %edi
    mov $6, %eax
    jae helper
    add $1000, %eax
    ret
end conditional_tail_call

shape call_at_entry
    save %rbx
    call helper
    add $1000, %eax
    restore %rbx
    ret
end call_at_entry

/* Only a short jump fits after the call, and the padding is after the next function. */
shape short_exit
    mov $0, %eax
    save %rbx
    call helper
    restore %rbx
    ret
end short_exit

shape relative_operands
    cmpl $3, constant(%rip)
    setz %al
    movzbl %al, %eax
    imul $5, constant(%rip), %eax
    ret
end relative_operands
    .fill 16, 1, 0xcc

shape with_cold_part
    save %rbx
    mov %edi, %ebx
    cmp $3, %edi
    je with_cold_part.cold
    mov $1000, %eax
    restore %rbx
    ret
end with_cold_part
.section .text.unlikely, "ax"
    .type with_cold_part.cold, @function
with_cold_part.cold:
    .cfi_startproc
    .cfi_def_cfa_offset 16
    .cfi_offset %rbx, -16
    call helper
    add %ebx, %eax
    inc %eax
    restore %rbx
    ret
end with_cold_part.cold
.text

shape ping
    sub $1, %edi
    mov $11, %eax
    jns pong
    add $1000, %eax
    ret
end ping

function pong
    add $1000, %esi
    jmp ping
end pong

shape shares_code
    mov $12, %eax
    jmp .Lshared
end shares_code

shape is_shared
    mov $13, %eax
.Lshared: add $1000, %eax
    ret
end is_shared

shape runs_on
    add $1000, %edi
end runs_on

shape follows_on
    lea 1000(%rdi), %eax
    ret
end follows_on

shape holds_data
    mov $14, %eax
    jmp 1f
    .byte 0x06, 0x07
1:  add $1000, %eax
    ret
end holds_data

/* thrower(1) throws. The landing pad lies within five bytes of the return, and the normal path runs into it. */
function pad_before_exit
    .cfi_personality 0x9b, personality
    .cfi_lsda 0x1b, .Lsites
    sub $8, %rsp
    .cfi_adjust_cfa_offset 8
    nopl (%rax)
.Ltry: call thrower
.Ltried: mov $0, %edx
.Lpad: xchg %edx, %eax
    pop %rcx
    .cfi_adjust_cfa_offset -8
    ret
    .fill 2, 1, 0x90
end pad_before_exit
.section .gcc_except_table, "a"
.Lsites: .byte 0xff, 0x9b
    .uleb128 .Ltypes - 1f
1:  .byte 1
    .uleb128 3f - 2f
2:  .uleb128 .Ltry - pad_before_exit, .Ltried - .Ltry, .Lpad - pad_before_exit, 1
3:  .byte 1, 0
    .p2align 2
    .long 0 /* catch (...) */
.Ltypes:
.data
.p2align 3
personality: .quad __gxx_personality_v0
    .quad pong
constant: .long 3
.text

function keeps_registers
    nopl 0(%rax,%rax,1)
    jmp keeps_registers_too
end keeps_registers

function keeps_registers_too
    nopl 0(%rax,%rax,1)
    nopl 0(%rax,%rax,1)
    ret
end keeps_registers_too

/* See struct registers. The vector registers are as wide as `vector_size` says. */
.macro move_state direction, state
    .set at, 0
    .irp name, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
    \direction mov, %\name, \state + at
    .set at, at + 8
    .endr
    cmpl $32, vector_size(%rip)
    jb 1f
    je 2f
    .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
    \direction vmovups, %zmm\n, \state + 128 + 64 * \n
    .endr
    \direction kmovw, %k1, \state + 80
    jmp 3f
1:  .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
    \direction movups, %xmm\n, \state + 128 + 64 * \n
    .endr
    jmp 3f
2:  .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
    \direction vmovups, %ymm\n, \state + 128 + 64 * \n
    .endr
3:
.endm
.macro load instruction, register, place:vararg
    \instruction \place(%rip), \register
.endm
.macro store instruction, register, place:vararg
    \instruction \register, \place(%rip)
.endm

function pass_registers
    save %rbx
    move_state load, before
    fildll before + 88(%rip)
    pushq before + 72(%rip)
    popfq
    call keeps_registers
    pushfq
    popq after + 72(%rip)
    fistpll after + 88(%rip)
    move_state store, after
    restore %rbx
    ret
end pass_registers

/* Calls a function with the trap flag set. */
function step_through
    mov (%rsp), %rax
    mov %rax, stepper_return(%rip)
    save %rbx
    mov $0x5a5a5a5a, %ebx
    pushfq
    orw $0x100, (%rsp)
    popfq
    call *%rsi
    pushfq
    .cfi_adjust_cfa_offset 8
    andw $~0x100, (%rsp)
    popfq
    .cfi_adjust_cfa_offset -8
    restore %rbx
    ret
end step_through

.section .note.GNU-stack, "", @progbits
