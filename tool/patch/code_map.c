#include "tool/patch/code_map.h"

#include "backtrace/linux/cfi.h"
#include "os/cpu.h"

static int compare_parts(const void *first, const void *second)
{
    const struct part *a = first, *b = second;
    return (a->start > b->start) - (a->start < b->start);
}

static bool is_code(const struct code_file *file, uint64_t start, uint64_t end)
{
    return start < end && code_ranges_hold(file->code_segments, start) &&
           code_ranges_hold(file->code_segments, end - 1) && !code_ranges_hold(file->stubs, start);
}

static void add_unwind_entries(const struct code_file *file, GArray *parts)
{
    uint32_t last_end = 0;
    uintptr_t start;
    for (uint32_t i = 0; (start = eh_frame_nth_start(&file->object, i)); i++) {
        struct part part = {0};
        if (!eh_frame_find(&file->object, start, &part.rules))
            continue;
        uint64_t from = part.rules.start - file->object.start, to = part.rules.end - file->object.start;
        /* The trampolines' rules are copied from these, so they must count in the same units. */
        if (from < last_end || !is_code(file, from, to) || part.rules.code_alignment != 1 ||
            part.rules.data_alignment != -8)
            continue;
        part.start = (uint32_t)from;
        part.end = last_end = (uint32_t)to;
        g_array_append_val(parts, part);
    }
}

/* Code that only a symbol describes is not patched, but its jumps matter. */
static void add_other_symbols(struct code_map *map, GArray *parts)
{
    const struct code_file *file = map->file;
    guint described = parts->len, next = 0;
    uint32_t last_end = 0;
    for (guint i = 0; i < file->symbols->len; i++) {
        const struct code_symbol *symbol = &g_array_index(file->symbols, struct code_symbol, i);
        for (; next < described && g_array_index(parts, struct part, next).start <= symbol->address; next++)
            last_end = MAX(last_end, g_array_index(parts, struct part, next).end);
        uint32_t limit = next < described ? g_array_index(parts, struct part, next).start : file->size;
        struct part part = {symbol->address, MIN(symbol->address + symbol->size, limit), .refusal = REFUSAL_NO_RULES};
        if (part.start >= last_end && is_code(file, part.start, part.end)) {
            g_array_append_val(parts, part);
            last_end = part.end;
        }
    }
    g_array_sort(parts, compare_parts);
}

static void name_parts(struct code_map *map)
{
    for (guint i = 0; i < map->file->symbols->len; i++) {
        const struct code_symbol *symbol = &g_array_index(map->file->symbols, struct code_symbol, i);
        struct part *part = code_map_part_at(map, symbol->address);
        bool is_cold = strstr(symbol->name, ".cold") != NULL;
        map->marks[symbol->address] |= is_cold ? 0 : MARK_REFERENCED;
        if (part && part->start == symbol->address) {
            part->symbol = symbol;
            part->is_cold = is_cold;
        }
    }
}

static struct instruction decode_at(const struct code_file *file, uint32_t address)
{
    struct instruction at = {address, 0, patch_decode(file->bytes + address)};
    if (at.form.relative_at)
        at.target = instruction_end(&at) +
                    (uint32_t)code_file_number(file, address + at.form.relative_at, at.form.relative_size);
    return at;
}

/* Returns the address at which it stopped. */
static uint32_t decode_range(struct code_map *map, uint32_t address, uint32_t end, bool wants_only_filler)
{
    while (address < end) {
        struct instruction at = decode_at(map->file, address);
        if (!at.form.length || instruction_end(&at) > end || (wants_only_filler && !instruction_is_filler(&at)))
            break;
        map->marks[address] |= MARK_START;
        *map->instructions_end++ = at;
        address = instruction_end(&at);
    }
    return address;
}

/* Any bytes that cannot be decoded, or that belong to no part, may be a jump into another function. */
static void pin_possible_targets(struct code_map *map, uint32_t address, uint32_t end)
{
    for (const uint8_t *bytes = map->file->bytes; address + JUMP_SIZE <= end; address++) {
        if (bytes[address] != 0xe9 && (address == 0 || bytes[address - 1] != 0x0f || (bytes[address] & 0xf0) != 0x80))
            continue;
        uint32_t target = address + JUMP_SIZE + (uint32_t)code_file_number(map->file, address + 1, 4);
        if (target < map->file->size)
            map->marks[target] |= MARK_REFERENCED;
    }
}

void code_map_decode(struct code_map *map)
{
    const uint32_t longest_gap = 1 << 16;
    size_t most = 0;
    EACH_PART (part, map)
        most += part->end - part->start + (size_t)64;
    map->instructions = map->instructions_end = g_new(struct instruction, most + 1);
    EACH_PART (part, map) {
        part->first = map->instructions_end;
        uint32_t reached = decode_range(map, part->start, part->end, false);
        part->after = map->instructions_end;
        uint32_t next = part + 1 < map->parts + map->part_count ? part[1].start : part->end;
        if (reached < part->end)
            part->refusal = REFUSAL_UNDECODED;
        else
            reached = decode_range(map, reached, MIN(next, part->end + 64), true);
        pin_possible_targets(map, reached, MIN(next, part->end + longest_gap));
        part->can_be_entered = !part->rules.start || code_map_is_frameless(map, part, part->start);
    }
}

void code_map_read(struct code_map *map, const struct code_file *file)
{
    *map = (struct code_map){.file = file, .marks = g_new0(uint16_t, file->size + (size_t)CPU_PAGE_SIZE)};
    GArray *parts = g_array_new(FALSE, FALSE, sizeof(struct part));
    add_unwind_entries(file, parts);
    add_other_symbols(map, parts);
    map->part_count = parts->len;
    map->parts = (struct part *)(void *)g_array_free(parts, FALSE);
    name_parts(map);
}

void code_map_clear(struct code_map *map)
{
    g_free(map->marks);
    g_free(map->parts);
    g_free(map->instructions);
}

struct part *code_map_part_at(const struct code_map *map, uint64_t address)
{
    for (size_t low = 0, high = map->part_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (address < map->parts[middle].start)
            high = middle;
        else if (address >= map->parts[middle].end)
            low = middle + 1;
        else
            return &map->parts[middle];
    }
    return NULL;
}

bool code_map_is_frameless(const struct code_map *map, const struct part *part, uint32_t address)
{
    struct cfi_row row;
    return part->rules.start && cfi_row_at(&part->rules, map->file->object.start + address, &row) &&
           row.cfa.base == CFI_SP && row.cfa.offset == 8 && !row.cfa.is_loaded && row.pc.base == CFI_CFA &&
           row.pc.offset == -8 && row.pc.is_loaded;
}

bool code_map_is_mostly_unknown(const struct code_map *map)
{
    /* A small file is mostly start-up code and padding. */
    const uint64_t allowance = 16 << 10;
    uint64_t known = 0;
    EACH_PART (part, map)
        known += part->end - part->start;
    return map->file->text_size > 2 * known + allowance;
}
