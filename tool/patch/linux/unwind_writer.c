#include "tool/patch/unwind_writer.h"

#include <dwarf.h>

#include "backtrace/linux/cfi.h"

enum { FROM_FIELD = DW_EH_PE_pcrel | DW_EH_PE_sdata4, FROM_INDEX = DW_EH_PE_datarel | DW_EH_PE_sdata4 };

struct entry {
    struct planned_range code, instructions;
    uint32_t offset; /* of its FDE */
};

static void put(struct unwind_writer *writer, const void *bytes, size_t size)
{
    g_byte_array_append(writer->instructions, bytes, (guint)size);
}

static void begin(struct unwind_writer *writer, GArray *list, const struct part *part, uint32_t start)
{
    g_array_append_vals(list, &(struct entry){.code.start = start, .instructions.start = writer->instructions->len}, 1);
    writer->list = list;
    writer->location = writer->out->code->len;
    if (!part)
        return;
    writer->source = &part->rules;
    writer->unread = part->rules.instructions;
    writer->source_location = part->rules.start;
    struct eh_reader initial = part->rules.initial_instructions;
    put(writer, (const void *)initial.at, initial.end - initial.at);
}

static void end(struct unwind_writer *writer, uint32_t code_end)
{
    struct entry *entry = &g_array_index(writer->list, struct entry, writer->list->len - 1);
    entry->code.end = code_end;
    entry->instructions.end = writer->instructions->len;
}

static void catch_up(struct unwind_writer *writer)
{
    const uint32_t longest = 0x3f;
    for (uint32_t step; (step = MIN(writer->out->code->len - writer->location, longest)); writer->location += step)
        put(writer, &(uint8_t){(uint8_t)(DW_CFA_advance_loc | step)}, 1);
}

void unwind_writer_begin(struct unwind_writer *writer, const struct part *part)
{
    begin(writer, writer->trampolines, part, writer->out->code->len);
}

void unwind_writer_follow(struct unwind_writer *writer, uintptr_t source)
{
    while (writer->unread.at < writer->unread.end) {
        struct eh_reader rest = writer->unread;
        uintptr_t location = writer->source_location;
        if (!cfi_skip_instruction(writer->source, &rest, &location) || location > source)
            return;
        if (location == writer->source_location) {
            catch_up(writer);
            put(writer, (const void *)writer->unread.at, rest.at - writer->unread.at);
        }
        writer->unread = rest;
        writer->source_location = location;
    }
}

void unwind_writer_set_depth(struct unwind_writer *writer, uint32_t depth)
{
    uint32_t offset = depth + 8;
    catch_up(writer);
    put(writer, (uint8_t[]){DW_CFA_def_cfa_offset, (uint8_t)(offset | 0x80), (uint8_t)(offset >> 7)}, 3);
}

void unwind_writer_end(struct unwind_writer *writer)
{
    end(writer, writer->out->code->len);
}

void unwind_writer_add_island(struct unwind_writer *writer, const struct part *part, uintptr_t source, uint32_t island)
{
    begin(writer, writer->islands, part, island);
    unwind_writer_follow(writer, source);
    end(writer, island + JUMP_SIZE);
}

static void align(struct assembler *out)
{
    assembler_put(out, "\0\0\0", -out->code->len % 4);
}

static void put_start(struct unwind_writer *writer, const GArray *list, uint32_t start, uint32_t origin)
{
    if (list == writer->islands)
        assembler_put_distance(writer->out, start, origin);
    else
        assembler_put_word(writer->out, start - origin);
}

static void put_entries(struct unwind_writer *writer, GArray *list, uint32_t common)
{
    struct assembler *out = writer->out;
    for (guint i = 0; i < list->len; i++) {
        struct entry *entry = &g_array_index(list, struct entry, i);
        entry->offset = out->code->len;
        assembler_put_word(out, 0);
        assembler_put_word(out, out->code->len - common);
        put_start(writer, list, entry->code.start, out->code->len);
        assembler_put_word(out, entry->code.end - entry->code.start);
        assembler_put(out, "", 1); /* no augmentation data */
        assembler_put(out, writer->instructions->data + entry->instructions.start,
                      entry->instructions.end - entry->instructions.start);
        align(out);
        assembler_set_word(out, entry->offset, out->code->len - entry->offset - 4);
    }
}

static uint32_t put_index(struct unwind_writer *writer, const GArray *list, uint32_t common)
{
    struct assembler *out = writer->out;
    uint32_t index = out->code->len;
    assembler_put(out, (uint8_t[]){1, FROM_FIELD, DW_EH_PE_udata4, FROM_INDEX}, 4);
    assembler_put_word(out, common - out->code->len);
    assembler_put_word(out, list->len);
    for (guint i = 0; i < list->len; i++) {
        const struct entry *entry = &g_array_index(list, struct entry, i);
        put_start(writer, list, entry->code.start, index);
        assembler_put_word(out, entry->offset - index);
    }
    return index;
}

static int compare_entries(const void *first, const void *second)
{
    const struct entry *a = first, *b = second;
    return (a->code.start > b->code.start) - (a->code.start < b->code.start);
}

void unwind_writer_finish(struct unwind_writer *writer, struct plan_header *header)
{
    /* The CIE: version 1, addresses that count from their field, and the state just after a call. */
    static const uint8_t common_entry[] = {
        20, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, 16, 1, FROM_FIELD, DW_CFA_def_cfa, 7, 8, DW_CFA_offset | 16,
        1,  0, 0};
    align(writer->out);
    uint32_t common = writer->out->code->len;
    assembler_put(writer->out, common_entry, sizeof common_entry);
    g_array_sort(writer->islands, compare_entries);
    put_entries(writer, writer->trampolines, common);
    put_entries(writer, writer->islands, common);
    assembler_put_word(writer->out, 0);
    header->unwind_index = put_index(writer, writer->trampolines, common);
    header->island_index = put_index(writer, writer->islands, common);
}

void unwind_writer_init(struct unwind_writer *writer, struct assembler *out)
{
    *writer = (struct unwind_writer){.out = out,
                                     .instructions = g_byte_array_new(),
                                     .trampolines = g_array_new(FALSE, FALSE, sizeof(struct entry)),
                                     .islands = g_array_new(FALSE, FALSE, sizeof(struct entry))};
}

void unwind_writer_clear(struct unwind_writer *writer)
{
    g_byte_array_unref(writer->instructions);
    g_array_unref(writer->trampolines);
    g_array_unref(writer->islands);
}
