#include "tool/patch/assembler.h"

enum { REX = 0x40, REX_WIDE = 0x48, REX_BASE = 1, REX_INDEX = 2, NUMBER_OF_RSP = 4 };

void assembler_put(struct assembler *out, const void *bytes, size_t size)
{
    g_byte_array_append(out->code, bytes, (guint)size);
}

void assembler_put_word(struct assembler *out, uint32_t word)
{
    assembler_put(out, &word, sizeof word);
}

void assembler_set_word(struct assembler *out, uint32_t offset, uint32_t word)
{
    memcpy(out->code->data + offset, &word, sizeof word);
}

void assembler_put_distance(struct assembler *out, uint32_t address, uint32_t origin)
{
    g_array_append_val(out->fixups, out->code->len);
    assembler_put_word(out, address - origin);
}

/* The instruction's bytes from the position `from` on. */
static void copy_rest(struct assembler *out, const struct code_file *file, const struct instruction *at, unsigned from)
{
    const uint8_t *bytes = file->bytes + at->address;
    unsigned field = at->form.relative_at, length = at->form.length;
    assembler_put(out, bytes + from, (field ? field : length) - from);
    if (field) {
        assembler_put_distance(out, at->target, out->code->len + length - field);
        assembler_put(out, bytes + field + 4, length - field - 4);
    }
}

void assembler_copy(struct assembler *out, const struct code_file *file, const struct instruction *at)
{
    copy_rest(out, file, at, 0);
}

static uint8_t condition_of(const struct code_file *file, const struct instruction *branch)
{
    return file->bytes[branch->address + branch->form.relative_at - 1] & 0xf;
}

void assembler_begin_jump(struct assembler *out, const struct code_file *file, const struct instruction *branch)
{
    if (branch && branch->form.kind == INSTRUCTION_CONDITIONAL)
        assembler_put(out, (uint8_t[]){0x0f, 0x80 | condition_of(file, branch)}, 2);
    else
        assembler_put(out, "\xe9", 1);
}

uint32_t assembler_begin_skip(struct assembler *out, const struct code_file *file, const struct instruction *branch)
{
    assembler_put(out, (uint8_t[]){0x70 | (condition_of(file, branch) ^ 1), 0}, 2);
    return out->code->len;
}

void assembler_end_skip(struct assembler *out, uint32_t skip)
{
    out->code->data[skip - 1] = (uint8_t)(out->code->len - skip);
}

void assembler_move_stack(struct assembler *out, int32_t distance)
{
    assembler_put(out, "\x48\x8d\xa4\x24", 4); /* lea, which keeps the flags */
    assembler_put_word(out, (uint32_t)distance);
}

void assembler_save_target_register(struct assembler *out)
{
    assembler_put(out, "\x50", 1); /* push %rax */
}

void assembler_restore_target_register(struct assembler *out)
{
    assembler_put(out, "\x58", 1); /* pop %rax */
}

/* Skips the prefixes notrack and bnd, and REX. */
static unsigned opcode_position(const uint8_t *jump, uint8_t *rex)
{
    unsigned at = 0;
    while (jump[at] == 0x3e || jump[at] == 0xf2)
        at++;
    *rex = (jump[at] & 0xf0) == REX ? jump[at++] : 0;
    return at;
}

bool assembler_can_load_target(const uint8_t *jump)
{
    uint8_t rex;
    const uint8_t *opcode = jump + opcode_position(jump, &rex);
    bool has_index_byte = opcode[1] >> 6 != 3 && (opcode[1] & 7) == 4;
    return opcode[0] == 0xff && ((rex & REX_BASE) || (opcode[has_index_byte ? 2 : 1] & 7) != NUMBER_OF_RSP);
}

void assembler_load_target(struct assembler *out, const struct code_file *file, const struct instruction *jump)
{
    if (jump->form.kind != INSTRUCTION_INDIRECT_JUMP) {
        uint32_t slot = code_file_stub_slot(file, jump->target);
        assembler_put(out, slot ? "\x48\x8b\x05" : "\x48\x8d\x05", 3); /* mov or lea, to %rax */
        assembler_put_distance(out, slot ? slot : jump->target, out->code->len + 4);
        return;
    }
    /* The jump's operand becomes that of a mov to %rax. */
    const uint8_t *bytes = file->bytes + jump->address;
    uint8_t rex;
    unsigned opcode = opcode_position(bytes, &rex);
    assembler_put(out, (uint8_t[]){REX_WIDE | (rex & (REX_BASE | REX_INDEX)), 0x8b, bytes[opcode + 1] & 0xc7}, 3);
    copy_rest(out, file, jump, opcode + 2);
}

void assembler_push_next_address(struct assembler *out)
{
    /* The call skips a byte, since libunwind keeps one rule for an address, be it a return address or not. */
    assembler_put(out, "\xe8\x01\0\0\0\xcc", 6);
}

void assembler_set_return_address(struct assembler *out, const struct instruction *call)
{
    assembler_put(out, "\x48\x8d\x05", 3); /* lea, to %rax */
    assembler_put_distance(out, instruction_end(call), out->code->len + 4);
    assembler_put(out, "\x48\x89\x44\x24\x08", 5); /* mov %rax, 8(%rsp) */
}

void assembler_jump_to_callee(struct assembler *out, const struct instruction *call)
{
    if (call->form.kind == INSTRUCTION_CALL)
        assembler_put(out, "\xe9", 1);
    else
        assembler_put(out, "\xff\x25", 2);
    assembler_put_distance(out, call->target, out->code->len + 4);
}

void assembler_call_hook(struct assembler *out, uint32_t function, unsigned flags)
{
    /* --mute overwrites the call's first two bytes, which the processor must fetch together. */
    if (out->code->len % 16 == 15)
        assembler_put(out, "\x90", 1);
    assembler_put(out, "\xff\x15", 2); /* call through the word at offset 0 */
    assembler_put_word(out, -(out->code->len + 4));
    assembler_put(out, (uint8_t[]){0x0f, 0x1f, 0x84, (uint8_t)flags}, 4);
    assembler_put_distance(out, function, out->code->len + 4);
}
