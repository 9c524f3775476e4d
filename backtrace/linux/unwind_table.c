#include "backtrace/linux/unwind_table.h"

#include <string.h>

enum { NEGATE_RA_STATE = 0x2d, PRIMARY_SHIFT = 6, PRIMARY_OFFSET = 2 };
/* An FDE starts with its length, the offset of its CIE, and its function's start and size. */
enum { DESCRIPTION_HEADER_SIZE = 4 * sizeof(uint32_t) };

/* Each instruction's operands: a digit for so many bytes, n for a LEB128 number, b for a block and its length. */
static const char *const operands[1 << PRIMARY_SHIFT] = {
    [0x01] = "4",  [0x02] = "1",  [0x03] = "2",  [0x04] = "4",  [0x05] = "nn", [0x06] = "n",
    [0x07] = "n",  [0x08] = "n",  [0x09] = "nn", [0x0c] = "nn", [0x0d] = "n",  [0x0e] = "n",
    [0x0f] = "b",  [0x10] = "nb", [0x11] = "nn", [0x12] = "nn", [0x13] = "n",  [0x14] = "nn",
    [0x15] = "nn", [0x16] = "nb", [0x2e] = "n",  [0x2f] = "nn",
};

const struct unwind_index *unwind_index_of(const struct os_object *object)
{
    const uint8_t signed_4_bytes = 0x0b;
    const uint8_t unsigned_4_bytes = 0x03;
    const uint8_t from_index_start = 0x30;
    const struct unwind_index *index = (const struct unwind_index *)object->unwind_index;
    bool is_usual = index && index->version == 1 && (index->pointer_encoding & 0x0f) == signed_4_bytes &&
                    index->count_encoding == unsigned_4_bytes &&
                    index->entry_encoding == (from_index_start | signed_4_bytes);
    return is_usual && index->count > 0 ? index : NULL;
}

const struct unwind_entry *unwind_index_find(const struct unwind_index *index, uintptr_t address)
{
    uint32_t low = 0;
    for (uint32_t high = index->count; high - low > 1;) {
        uint32_t middle = low + (high - low) / 2;
        if ((uintptr_t)index + (uintptr_t)(intptr_t)index->entries[middle].function <= address)
            low = middle;
        else
            high = middle;
    }
    return &index->entries[low];
}

static uintptr_t skip_operands(const char *kinds, uintptr_t at, uintptr_t end)
{
    for (; kinds && *kinds && at < end; kinds++) {
        if (*kinds != 'n' && *kinds != 'b') {
            at += (uintptr_t)(*kinds - '0');
            continue;
        }
        uint32_t number = 0;
        uint8_t byte = 0x80;
        for (unsigned shift = 0; byte & 0x80 && at < end; shift += 7) {
            byte = *(const uint8_t *)at++;
            number |= shift < 32 ? (uint32_t)(byte & 0x7f) << shift : 0;
        }
        at += *kinds == 'b' ? number : 0;
    }
    return at;
}

uint64_t unwind_table_hide_signing(const struct os_object *object, uintptr_t code_address, uintptr_t word_address,
                                   uint64_t word)
{
    const struct unwind_index *index = memchr(&word, NEGATE_RA_STATE, sizeof word) ? unwind_index_of(object) : NULL;
    if (!index)
        return word;
    uintptr_t start = (uintptr_t)index + (uintptr_t)(intptr_t)unwind_index_find(index, code_address)->description;
    if (start < object->start || start > word_address)
        return word;
    uint32_t length;
    memcpy(&length, (const void *)start, sizeof length);
    uintptr_t end = start + sizeof length + length;
    if (end > word_address + sizeof word)
        end = word_address + sizeof word;
    for (uintptr_t at = skip_operands("b", start + DESCRIPTION_HEADER_SIZE, end); at < end;) {
        uint8_t opcode = *(const uint8_t *)at;
        if (opcode == NEGATE_RA_STATE && at >= word_address)
            ((uint8_t *)&word)[at - word_address] = 0;
        unsigned primary = opcode >> PRIMARY_SHIFT;
        at = skip_operands(primary == PRIMARY_OFFSET ? "n" : primary ? "" : operands[opcode], at + 1, end);
    }
    return word;
}
