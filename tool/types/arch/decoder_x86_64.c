/* Decodes x86-64 with Capstone. The library is loaded on first use, because it has so many relocations that linking it
 * would add milliseconds to every start of the command. */
#include "tool/types/decoder.h"

#include <capstone.h>
#include <dlfcn.h>
#include <elf.h>

#define CAPSTONE_SONAME "libcapstone.so." G_STRINGIFY(CS_API_MAJOR)
#define LOOK_UP(library, name) ((__typeof__(name) *)dlsym(library, #name))

static struct {
    bool was_tried;
    csh handle;
    cs_insn *decoded; /* NULL unless Capstone is loaded */
    __typeof__(cs_disasm_iter) *next;
    __typeof__(cs_regs_access) *accesses;
    uint8_t numbers[X86_REG_ENDING];
} capstone;

static void number_registers(void)
{
    static const x86_reg first_eight[8][5] = {
        {X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH},
        {X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH},
        {X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH},
        {X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH},
        {X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL},
        {X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL},
        {X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL},
        {X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL},
    };
    static const x86_reg from_eight[] = {X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B};
    static const x86_reg vectors[] = {X86_REG_XMM0, X86_REG_YMM0, X86_REG_ZMM0};
    uint8_t *numbers = memset(capstone.numbers, NO_REGISTER, sizeof capstone.numbers);
    for (uint8_t i = 0; i < 8; i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(first_eight[i]) && first_eight[i][j]; j++)
            numbers[first_eight[i][j]] = i;
        for (size_t j = 0; j < G_N_ELEMENTS(from_eight); j++)
            numbers[from_eight[j] + i] = 8 + i;
    }
    for (uint8_t i = 0; i < 16; i++)
        for (size_t j = 0; j < G_N_ELEMENTS(vectors); j++)
            numbers[vectors[j] + i] = (uint8_t)(GENERAL_REGISTERS + 2 * i);
}

static bool is_ready(void)
{
    void *library = capstone.was_tried ? NULL : dlopen(CAPSTONE_SONAME, RTLD_LAZY | RTLD_LOCAL);
    capstone.was_tried = true;
    if (library && LOOK_UP(library, cs_open)(CS_ARCH_X86, CS_MODE_64, &capstone.handle) == CS_ERR_OK) {
        LOOK_UP(library, cs_option)(capstone.handle, CS_OPT_DETAIL, CS_OPT_ON);
        capstone.next = LOOK_UP(library, cs_disasm_iter);
        capstone.accesses = LOOK_UP(library, cs_regs_access);
        capstone.decoded = LOOK_UP(library, cs_malloc)(capstone.handle);
        number_registers();
    }
    return capstone.decoded != NULL;
}

const char *decoder_error(void)
{
    return capstone.was_tried && !capstone.decoded ? CAPSTONE_SONAME " cannot be loaded" : NULL;
}

static struct operand operand_from(const cs_insn *decoded, unsigned position)
{
    const cs_x86_op *from = &decoded->detail->x86.operands[position];
    struct operand operand = {OPERAND_NONE, from->size, NO_REGISTER, NO_REGISTER, 0, 0};
    if (position >= decoded->detail->x86.op_count)
        return operand;
    if (from->type == X86_OP_REG && capstone.numbers[from->reg] != NO_REGISTER) {
        operand.kind = OPERAND_REGISTER;
        operand.base = capstone.numbers[from->reg];
    } else if (from->type == X86_OP_IMM) {
        operand.kind = OPERAND_CONSTANT;
        operand.constant = from->imm;
    } else if (from->type == X86_OP_MEM && from->mem.segment != X86_REG_FS && from->mem.segment != X86_REG_GS) {
        operand.kind = OPERAND_MEMORY;
        operand.base = capstone.numbers[from->mem.base];
        operand.index = capstone.numbers[from->mem.index];
        operand.scale = (uint8_t)from->mem.scale;
        operand.constant =
            from->mem.disp + (from->mem.base == X86_REG_RIP ? (int64_t)(decoded->address + decoded->size) : 0);
    }
    return operand;
}

static bool is_in_group(const cs_insn *decoded, uint8_t group)
{
    return memchr(decoded->detail->groups, group, decoded->detail->groups_count) != NULL;
}

static enum operation plain_operation(const cs_insn *decoded)
{
    static const struct {
        enum operation operation;
        x86_insn ids[20];
    } table[] = {
        {OP_MOVE,
         {X86_INS_MOV, X86_INS_MOVABS, X86_INS_MOVSXD, X86_INS_MOVSX, X86_INS_MOVZX, X86_INS_MOVQ, X86_INS_MOVD,
          X86_INS_MOVAPS, X86_INS_MOVUPS, X86_INS_MOVDQA, X86_INS_MOVDQU, X86_INS_VMOVQ, X86_INS_VMOVAPS,
          X86_INS_VMOVUPS, X86_INS_VMOVDQA, X86_INS_VMOVDQU}},
        {OP_MOVE_HIGH, {X86_INS_PUNPCKLQDQ, X86_INS_MOVLHPS, X86_INS_MOVHPS}},
        {OP_ADDRESS, {X86_INS_LEA}},
        {OP_ADD, {X86_INS_ADD, X86_INS_INC}},
        {OP_SUBTRACT, {X86_INS_SUB, X86_INS_DEC}},
        {OP_MULTIPLY, {X86_INS_IMUL, X86_INS_MUL, X86_INS_SHL, X86_INS_SAL}},
        {OP_AND, {X86_INS_AND}},
        {OP_PUSH, {X86_INS_PUSH}},
        {OP_POP, {X86_INS_POP}},
        {OP_CALL, {X86_INS_CALL}},
        {OP_JUMP, {X86_INS_JMP}},
        {OP_BRANCH_IF_ZERO, {X86_INS_JE}},
        {OP_BRANCH_UNLESS_ZERO, {X86_INS_JNE}},
        {OP_RETURN, {X86_INS_RET}},
        {OP_TRAP, {X86_INS_UD2, X86_INS_HLT, X86_INS_INT3}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
        for (const x86_insn *id = table[i].ids; *id; id++)
            if (*id == decoded->id)
                return table[i].operation;
    return is_in_group(decoded, X86_GRP_JUMP)   ? OP_BRANCH
           : is_in_group(decoded, X86_GRP_CMOV) ? OP_CONDITIONAL_MOVE
                                                : OP_OTHER;
}

static struct operand constant(int64_t value)
{
    return (struct operand){OPERAND_CONSTANT, WORD, NO_REGISTER, NO_REGISTER, 0, value};
}

static void reduce_multiplication(const cs_insn *decoded, struct instruction *out)
{
    if (decoded->id == X86_INS_SHL || decoded->id == X86_INS_SAL) {
        bool is_known = out->from.kind == OPERAND_CONSTANT && out->from.constant >= 0 && out->from.constant < 32;
        /* After a shift by an unknown count, the result is still a multiple of the shifted value. */
        out->from = is_known ? constant(INT64_C(1) << out->from.constant) : (struct operand){.kind = OPERAND_NONE};
    } else if (decoded->detail->x86.op_count == 1) {
        out->from = out->to;
        out->to = (struct operand){OPERAND_REGISTER, out->from.size, REGISTER_RESULT, NO_REGISTER, 0, 0};
        out->clobbered = 1U << REGISTER_PRODUCT_HIGH;
    } else if (decoded->detail->x86.op_count == 3) {
        out->factor = decoded->detail->x86.operands[2].imm;
    }
}

static void note_writes(const cs_insn *decoded, struct instruction *out)
{
    cs_regs read, written;
    uint8_t read_count, written_count;
    if (capstone.accesses(capstone.handle, decoded, read, &read_count, written, &written_count) != CS_ERR_OK)
        written_count = 0;
    uint64_t clobbered = 0;
    for (uint8_t i = 0; i <= written_count; i++) {
        /* Capstone's tables miss some writes, so the first operand always counts as one. */
        uint8_t number = i < written_count                  ? capstone.numbers[written[i]]
                         : out->to.kind == OPERAND_REGISTER ? out->to.base
                                                            : NO_REGISTER;
        out->sets_flags |= i < written_count && written[i] == X86_REG_EFLAGS;
        if (number != NO_REGISTER)
            clobbered |= (number < GENERAL_REGISTERS ? UINT64_C(1) : UINT64_C(3)) << number;
    }
    if (out->operation == OP_OTHER)
        out->clobbered = clobbered;
}

static struct instruction reduce(const cs_insn *decoded)
{
    struct instruction out = {
        decoded->address,       0,    0, operand_from(decoded, 0), operand_from(decoded, 1), plain_operation(decoded),
        (uint8_t)decoded->size, false};
    unsigned id = decoded->id;
    bool is_one_register =
        out.to.kind == OPERAND_REGISTER && out.from.kind == OPERAND_REGISTER && out.to.base == out.from.base;
    bool is_with_zero = out.from.kind == OPERAND_CONSTANT && out.from.constant == 0;
    if ((id == X86_INS_TEST && is_one_register) || (id == X86_INS_CMP && is_with_zero)) {
        out.operation = OP_TEST_ZERO;
    } else if (id == X86_INS_TEST || id == X86_INS_CMP || id == X86_INS_NOP || id == X86_INS_CDQE) {
        out.to.kind = OPERAND_NONE;
        out.sets_flags = id == X86_INS_TEST || id == X86_INS_CMP;
        return out;
    } else if (id == X86_INS_XOR && is_one_register) {
        out.operation = OP_MOVE;
        out.from = constant(0);
    } else if (id == X86_INS_INC || id == X86_INS_DEC) {
        out.from = constant(1);
    } else if (out.operation == OP_MULTIPLY) {
        reduce_multiplication(decoded, &out);
    } else if ((out.operation == OP_MOVE_HIGH && out.to.kind != OPERAND_REGISTER) ||
               (out.operation == OP_MOVE && decoded->detail->x86.op_count != 2)) {
        out.operation = OP_OTHER;
    } else if (id == X86_INS_MOVQ || id == X86_INS_VMOVQ || id == X86_INS_MOVD) {
        out.from.size = MIN(MIN(out.from.size, out.to.size), WORD);
    }
    note_writes(decoded, &out);
    return out;
}

/* `n ? n : 1` may be compiled to `cmp $1, n; adc $0, n`, which this reduces to the conditional move that it stands for.
 * `compared` is the register that the flags compare with 1, or NO_REGISTER. Returns the same for the next call. */
static uint8_t reduce_at_least_one(const cs_insn *decoded, uint8_t compared, struct instruction *out)
{
    struct operand first = operand_from(decoded, 0);
    bool is_with_constant = first.kind == OPERAND_REGISTER && out->from.kind == OPERAND_CONSTANT;
    if (decoded->id == X86_INS_CMP && is_with_constant && out->from.constant == 1)
        return first.base;
    if (decoded->id == X86_INS_ADC && is_with_constant && out->from.constant == 0 && first.base == compared) {
        out->operation = OP_CONDITIONAL_MOVE;
        out->from = constant(1);
        out->clobbered = 0;
    }
    bool keeps_flags = out->operation == OP_MOVE || out->operation == OP_ADDRESS || out->operation == OP_PUSH;
    return keeps_flags && !out->sets_flags && first.base != compared ? compared : NO_REGISTER;
}

bool decode_instructions(unsigned elf_machine, const uint8_t *code, size_t size, uint64_t address, GArray *out)
{
    if (elf_machine != EM_X86_64 || !is_ready())
        return false;
    uint8_t compared = NO_REGISTER;
    while (size > 0 && capstone.next(capstone.handle, &code, &size, &address, capstone.decoded)) {
        struct instruction instruction = reduce(capstone.decoded);
        compared = reduce_at_least_one(capstone.decoded, compared, &instruction);
        g_array_append_val(out, instruction);
    }
    return size == 0;
}
