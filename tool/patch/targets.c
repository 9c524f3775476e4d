#include "tool/patch/targets.h"

#include "tool/patch/functions.h"

enum { ENCODING_OMITTED = 0xff, ENCODING_FORMAT = 0x0f, ENCODING_BASE = 0x70, ENCODING_INDIRECT = 0x80 };

static void mark(struct code_map *map, uint64_t address, enum mark how)
{
    if (address < map->file->size)
        map->marks[address] |= (uint16_t)how;
}

static bool has(const struct code_map *map, uint64_t address, unsigned marks)
{
    return address < map->file->size && (map->marks[address] & marks);
}

/* In a file that is not position-independent. */
static uint64_t constant_of(const struct code_file *file, const struct instruction *at, int which)
{
    uint8_t position = at->form.constants_at[which];
    return position && file->is_fixed ? (uint64_t)code_file_number(file, at->address + position, 4) - file->base
                                      : UINT64_MAX;
}

static void mark_operands(struct code_map *map, const struct part *part, const struct instruction *at)
{
    enum instruction_kind kind = at->form.kind;
    if (at->target)
        mark(map, at->target,
             instruction_is_branch(at)        ? MARK_BRANCHED
             : kind == INSTRUCTION_CALL       ? MARK_CALLED | MARK_PINNED
             : kind == INSTRUCTION_ODD_BRANCH ? MARK_BRANCHED | MARK_PINNED
                                              : MARK_REFERENCED);
    /* A call that ends a part does not return. */
    if (kind == INSTRUCTION_SYSTEM_CALL || (instruction_is_call(at) && instruction_end(at) < part->end))
        mark(map, instruction_end(at), MARK_PINNED);
    for (int which = 0; which < 2; which++)
        mark(map, constant_of(map->file, at, which), MARK_REFERENCED);
}

/* This also reads the relocations, whose addends are the pointers of a position-independent file. */
static void mark_pointers(struct code_map *map)
{
    const struct code_file *file = map->file;
    const struct part *part = map->parts, *after = map->parts + map->part_count;
    for (guint i = 0; i < file->segments->len; i++) {
        struct planned_range segment = g_array_index(file->segments, struct planned_range, i);
        for (uint32_t address = (segment.start + 7) & ~7U; address < segment.end; address += 8) {
            while (part < after && part->end <= address)
                part++;
            if (part < after && part->start <= address && part->refusal != REFUSAL_UNDECODED)
                continue;
            uint64_t value = (uint64_t)code_file_number(file, address, 8) - file->base;
            if (has(map, value, MARK_START))
                mark(map, value, MARK_REFERENCED);
        }
    }
}

/* Reads a table of `size`-byte distances from `origin`. Its length is not known: it is taken to end at the next address
 * that code refers to, or later while its entries still lead to instructions of `part`. True if it is a table. */
static bool read_table(struct code_map *map, struct part *part, uint64_t table, unsigned size, uint64_t origin)
{
    bool is_past_end = false, is_table = false;
    for (uint64_t entry = table; entry < map->file->size; entry += size) {
        uint64_t target = origin + (uint64_t)code_file_number(map->file, entry, size);
        is_past_end |= entry > table && has(map, entry, MARK_REFERENCED);
        bool is_start = has(map, target, MARK_START);
        bool is_own = is_start && target >= part->start && target < part->end;
        if (!is_own && (is_past_end || size < 4 || !code_ranges_hold(map->file->code_segments, target)))
            break;
        struct part *reached = is_own ? part : is_start ? code_map_part_at(map, target) : NULL;
        if (!reached)
            continue;
        mark(map, target, MARK_PINNED);
        is_table |= is_own;
        if (is_own || !part_looks_like_function(map, reached)) {
            reached->has_labels = true;
            functions_connect(part, reached);
        }
    }
    return is_table;
}

static uint64_t data_operand(const struct code_map *map, const struct instruction *at, int which)
{
    uint64_t address = at->form.kind == INSTRUCTION_ADDRESS && at->target && which == 0
                           ? at->target
                           : constant_of(map->file, at, which);
    return address < map->file->size && !has(map, address, MARK_START) ? address : 0;
}

/* Entries count from the table itself, from a label as in `&&a - &&b`, or from nothing. True if one of those with a
 * label was found. */
static bool read_tables(struct code_map *map, struct part *part, const GArray *labels)
{
    bool uses_label = false;
    EACH_INSTRUCTION (at, part) {
        for (int which = 0; which < 2; which++) {
            uint64_t table = data_operand(map, at, which);
            if (!table)
                continue;
            part->has_table |= read_table(map, part, table, 4, table);
            if (map->file->is_fixed) {
                part->has_table |= read_table(map, part, table, 8, -map->file->base);
                read_table(map, part, table, 4, -map->file->base);
            }
            for (guint i = 0; i < labels->len; i++)
                for (unsigned size = 1; size <= 4; size *= 2)
                    uses_label |= read_table(map, part, table, size, g_array_index(labels, uint32_t, i)) && size > 1;
        }
    }
    return uses_label;
}

static void follow_indirect_jumps(struct code_map *map, struct part *part)
{
    g_autoptr(GArray) labels = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    bool has_jump = false, has_sum = false;
    EACH_INSTRUCTION (at, part) {
        uint64_t label =
            at->form.kind == INSTRUCTION_ADDRESS && at->target ? at->target : constant_of(map->file, at, 1);
        if (label > part->start && label < part->end && has(map, label, MARK_START))
            g_array_append_vals(labels, &(uint32_t){(uint32_t)label}, 1);
        if (at->form.kind == INSTRUCTION_INDIRECT_JUMP && !at->target) {
            has_jump = true;
            has_sum |= instruction_jumps_to_sum(part, at);
        }
    }
    bool uses_label = has_jump && read_tables(map, part, labels);
    /* A sum that no table explains may lead anywhere, as in an unrolled loop that is entered halfway. */
    if (has_sum && labels->len && !uses_label && !part->has_table && !part->refusal)
        part->refusal = REFUSAL_COMPUTED_JUMP;
}

static uint64_t read_address(const struct code_file *file, struct eh_reader *reader, uint8_t encoding)
{
    struct eh_reader plain = *reader;
    uintptr_t address = eh_read_pointer(reader, encoding);
    if (!eh_read_pointer(&plain, encoding & ENCODING_FORMAT))
        return 0;
    return encoding & ENCODING_INDIRECT ? UINT64_MAX
                                        : address - (encoding & ENCODING_BASE ? file->object.start : file->base);
}

/* The call sites of the part's LSDA, in the form that the personality routines of C, C++ and Rust share. */
static bool read_landing_pads(struct code_map *map, struct part *part)
{
    const struct code_file *file = map->file;
    struct eh_reader reader = part->rules.augmentation;
    uint64_t table = reader.at < reader.end ? read_address(file, &reader, part->rules.lsda_encoding) : 0;
    if (!table || table >= file->size)
        return !table;
    reader = (struct eh_reader){file->object.start + table, file->object.end, false};
    uint8_t encoding = (uint8_t)eh_read_unsigned(&reader, 1);
    uint64_t origin = encoding == ENCODING_OMITTED ? part->start : read_address(file, &reader, encoding);
    if (eh_read_unsigned(&reader, 1) != ENCODING_OMITTED)
        eh_read_uleb128(&reader); /* where the types are */
    encoding = (uint8_t)eh_read_unsigned(&reader, 1);
    struct eh_reader sites = eh_read_part(&reader, eh_read_uleb128(&reader));
    while (sites.at < sites.end) {
        uint64_t start = part->start + eh_read_pointer(&sites, encoding), size = eh_read_pointer(&sites, encoding);
        uint64_t pad = eh_read_pointer(&sites, encoding);
        eh_read_uleb128(&sites); /* the action */
        struct part *reached = pad ? code_map_part_at(map, origin + pad) : NULL;
        if (!reached)
            continue;
        mark(map, origin + pad, MARK_PINNED);
        functions_connect(part, reached);
        for (uint64_t address = MAX(start, part->start); address - start < size && address < part->end; address++)
            mark(map, address, MARK_IN_TRY);
    }
    return !sites.has_failed;
}

/* Code that nothing is known to reach is reached in some unknown way, unless it is only filler. */
static void mark_unreached(struct code_map *map, struct part *part)
{
    const struct instruction *after = part + 1 < map->parts + map->part_count ? part[1].first : map->instructions_end;
    bool is_reached = true;
    for (const struct instruction *at = part->first; at < after; at++) {
        uint16_t *marks = &map->marks[at->address];
        if (*marks & MARK_REFERENCED) {
            *marks |= MARK_PINNED;
            part->has_labels |= at != part->first && at < part->after;
        }
        if (at == part->after)
            is_reached = part_runs_on(part);
        is_reached |= (*marks & (MARK_BRANCHED | MARK_PINNED)) != 0;
        if (!is_reached && instruction_is_filler(at)) {
            for (unsigned i = 0; i < at->form.length; i++)
                marks[i] |= MARK_PADDING;
            continue;
        }
        if (!is_reached) {
            *marks |= MARK_PINNED;
            part->has_labels = true;
        }
        is_reached = instruction_falls_through(at);
    }
    if (!has(map, part->start, MARK_BRANCHED))
        mark(map, part->start, MARK_PINNED);
    if (after > part->first && part_runs_on(part))
        mark(map, instruction_end(after - 1), MARK_PINNED);
}

void targets_find(struct code_map *map)
{
    EACH_PART (part, map)
        EACH_INSTRUCTION (at, part)
            mark_operands(map, part, at);
    mark_pointers(map);
    EACH_PART (part, map) {
        follow_indirect_jumps(map, part);
        if (!read_landing_pads(map, part))
            part->refusal = REFUSAL_NO_RULES;
    }
    EACH_PART (part, map)
        mark_unreached(map, part);
}
