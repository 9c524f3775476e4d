/* Capstone takes about a microsecond for an instruction, and a large program has millions. But an instruction's form
 * depends only on the bytes before its displacement and its immediate, so Capstone is asked once for each such head,
 * and the answers are kept in a trie. */
#include "tool/patch/decoder.h"

#include <capstone.h>
#include <dlfcn.h>
#include <glib.h>

#define CAPSTONE_SONAME "libcapstone.so." G_STRINGIFY(CS_API_MAJOR)
#define SYMBOL(library, name) ((__typeof__(name) *)dlsym(library, #name))

enum { MAX_LENGTH = 15 };

/* A positive link is the index of a node, and a negative one the complement of a form's. */
struct node {
    int32_t links[256];
};

static csh handle;
static cs_insn *decoded;
static __typeof__(cs_disasm_iter) *disassemble;
static GArray *nodes, *forms;

const char *patch_decoder_open(void)
{
    void *library = decoded ? NULL : dlopen(CAPSTONE_SONAME, RTLD_LAZY | RTLD_LOCAL);
    if (library && SYMBOL(library, cs_open)(CS_ARCH_X86, CS_MODE_64, &handle) == CS_ERR_OK) {
        SYMBOL(library, cs_option)(handle, CS_OPT_DETAIL, CS_OPT_ON);
        disassemble = SYMBOL(library, cs_disasm_iter);
        decoded = SYMBOL(library, cs_malloc)(handle);
        nodes = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct node)), 1);
        forms = g_array_new(FALSE, FALSE, sizeof(struct instruction_form));
    }
    return decoded ? NULL : CAPSTONE_SONAME " cannot be loaded";
}

/* Capstone 4 lacks much of AVX-512. None of the instructions with a VEX or EVEX prefix is a branch, and their lengths
 * follow one rule. */
static struct instruction_form decode_vector(const uint8_t *bytes)
{
    unsigned map = bytes[0] == 0xc5 ? 1 : bytes[1] & (bytes[0] == 0xc4 ? 0x1f : 7);
    unsigned at = bytes[0] == 0xc5 ? 2 : bytes[0] == 0xc4 ? 3 : 4;
    uint8_t opcode = bytes[at++];
    if (map == 0 || map == 4 || map > 6)
        return (struct instruction_form){0};
    if (map == 1 && opcode == 0x77) /* vzeroupper */
        return (struct instruction_form){.length = (uint8_t)at};
    unsigned mode = bytes[at] >> 6, base = bytes[at] & 7;
    at++;
    struct instruction_form form = {.may_fault = mode != 3};
    if (mode == 0 && base == 5)
        form.relative_at = (uint8_t)at, form.relative_size = 4;
    if (mode != 3 && base == 4)
        base = bytes[at++] & 7;
    at += mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
    bool has_immediate =
        map == 3 || (map == 1 && ((opcode & 0xfc) == 0x70 || opcode == 0xc2 || (opcode >= 0xc4 && opcode <= 0xc6)));
    form.length = (uint8_t)(at + has_immediate);
    return form;
}

static enum instruction_kind kind_of(const cs_x86 *x86)
{
    bool is_direct = x86->op_count > 0 && x86->operands[0].type == X86_OP_IMM;
    switch (decoded->id) {
    case X86_INS_LEA:
        return INSTRUCTION_ADDRESS;
    case X86_INS_ADD:
    case X86_INS_SUB:
        return x86->operands[0].type == X86_OP_REG && x86->operands[1].type != X86_OP_IMM ? INSTRUCTION_ARITHMETIC
                                                                                          : INSTRUCTION_PLAIN;
    case X86_INS_NOP:
        return INSTRUCTION_NOP;
    case X86_INS_JMP:
        return is_direct ? INSTRUCTION_JUMP : INSTRUCTION_INDIRECT_JUMP;
    case X86_INS_RET:
        return INSTRUCTION_RETURN;
    case X86_INS_UD2:
    case X86_INS_HLT:
    case X86_INS_LJMP:
    case X86_INS_RETF:
    case X86_INS_RETFQ:
    case X86_INS_IRETQ:
        return INSTRUCTION_TRAP;
    case X86_INS_CALL:
        return is_direct ? INSTRUCTION_CALL : INSTRUCTION_INDIRECT_CALL;
    case X86_INS_LCALL:
    case X86_INS_SYSCALL:
    case X86_INS_SYSENTER:
    case X86_INS_INT:
        return INSTRUCTION_SYSTEM_CALL;
    case X86_INS_INT3:
        return INSTRUCTION_BREAKPOINT;
    case X86_INS_ENDBR64:
        return INSTRUCTION_END_BRANCH;
    case X86_INS_LOOP:
    case X86_INS_LOOPE:
    case X86_INS_LOOPNE:
    case X86_INS_JECXZ:
    case X86_INS_JRCXZ:
    case X86_INS_XBEGIN:
        return INSTRUCTION_ODD_BRANCH;
    default:
        return memchr(decoded->detail->groups, CS_GRP_JUMP, decoded->detail->groups_count) ? INSTRUCTION_CONDITIONAL
                                                                                           : INSTRUCTION_PLAIN;
    }
}

/* Also gives the length of its head. */
static struct instruction_form ask_capstone(const uint8_t *bytes, unsigned *head)
{
    size_t size = MAX_LENGTH;
    uint64_t address = 0;
    if (!disassemble(handle, &(const uint8_t *){bytes}, &size, &address, decoded))
        return (struct instruction_form){0};
    const cs_x86 *x86 = &decoded->detail->x86;
    struct instruction_form form = {(uint8_t)decoded->size, (uint8_t)kind_of(x86),
                                    .may_fault = decoded->id == X86_INS_DIV || decoded->id == X86_INS_IDIV};
    uint8_t displacement = x86->encoding.disp_offset, immediate = x86->encoding.imm_offset;
    *head = displacement ? displacement : immediate ? immediate : form.length;
    for (unsigned i = 0; i < x86->op_count; i++) {
        const cs_x86_op *operand = &x86->operands[i];
        if (operand->type != X86_OP_MEM)
            continue;
        form.may_fault |=
            operand->mem.base != X86_REG_RSP && form.kind != INSTRUCTION_ADDRESS && form.kind != INSTRUCTION_NOP;
        if (operand->mem.base == X86_REG_EIP || (operand->mem.base == X86_REG_RIP && !displacement))
            return (struct instruction_form){0};
        if (operand->mem.base == X86_REG_RIP)
            form.relative_at = displacement, form.relative_size = 4;
    }
    if (form.kind == INSTRUCTION_JUMP || form.kind == INSTRUCTION_CONDITIONAL || form.kind == INSTRUCTION_CALL ||
        form.kind == INSTRUCTION_ODD_BRANCH) {
        form.relative_at = immediate, form.relative_size = (uint8_t)(form.length - immediate);
        return form.relative_size == 1 || form.relative_size == 4 ? form : (struct instruction_form){0};
    }
    if (displacement && !form.relative_at && (immediate ? immediate : form.length) - displacement >= 4)
        form.constants_at[0] = displacement;
    if (immediate && form.length - immediate >= 4)
        form.constants_at[1] = immediate;
    return form;
}

static struct instruction_form learn(const uint8_t *bytes, unsigned depth, int32_t node)
{
    unsigned head = 0;
    struct instruction_form form = ask_capstone(bytes, &head);
    if (!form.length || head <= depth)
        return form;
    for (; depth + 1 < head; depth++) {
        node = g_array_index(nodes, struct node, node).links[bytes[depth]] = (int32_t)nodes->len;
        g_array_set_size(nodes, nodes->len + 1);
    }
    g_array_index(nodes, struct node, node).links[bytes[depth]] = ~(int32_t)forms->len;
    g_array_append_val(forms, form);
    return form;
}

struct instruction_form patch_decode(const uint8_t *bytes)
{
    if (bytes[0] == 0xc4 || bytes[0] == 0xc5 || bytes[0] == 0x62)
        return decode_vector(bytes);
    int32_t node = 0;
    for (unsigned depth = 0;; depth++) {
        int32_t link = g_array_index(nodes, struct node, node).links[bytes[depth]];
        if (link <= 0)
            return link ? g_array_index(forms, struct instruction_form, ~link) : learn(bytes, depth, node);
        node = link;
    }
}
