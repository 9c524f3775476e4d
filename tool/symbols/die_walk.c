#include "tool/symbols/die_walk.h"

#include <string.h>

/* Compilers number a unit's abbreviations from 1. */
enum { MAX_CACHED_CODE = 1 << 16, LISTED_ATTRIBUTES = 128, VARIABLE_SIZE = -1 };

struct abbreviation {
    Dwarf_Abbrev *original;
    uint64_t attributes[LISTED_ATTRIBUTES / 64];
    int tag;
    bool has_children;
    size_t tail_size; /* of the attributes after the last one whose size varies */
    size_t variable_count;
    struct {
        size_t size_before;
        unsigned form;
    } variable[];
};

static int size_of_form(const struct die_walk *walk, uint64_t form)
{
    switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
        return 0;
    case DW_FORM_flag:
    case DW_FORM_data1:
    case DW_FORM_ref1:
    case DW_FORM_addrx1:
    case DW_FORM_strx1:
        return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_addrx2:
    case DW_FORM_strx2:
        return 2;
    case DW_FORM_addrx3:
    case DW_FORM_strx3:
        return 3;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
    case DW_FORM_addrx4:
    case DW_FORM_strx4:
        return 4;
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sig8:
    case DW_FORM_ref_sup8:
        return 8;
    case DW_FORM_data16:
        return 16;
    case DW_FORM_addr:
        return walk->address_size;
    case DW_FORM_ref_addr:
        return walk->reference_size;
    case DW_FORM_strp:
    case DW_FORM_strp_sup:
    case DW_FORM_line_strp:
    case DW_FORM_sec_offset:
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt:
        return walk->offset_size;
    default:
        return VARIABLE_SIZE;
    }
}

static bool skip(struct die_walk *walk, uint64_t size)
{
    if (size > (uint64_t)(walk->end - walk->next))
        return false;
    walk->next += size;
    return true;
}

static inline bool read_leb128(struct die_walk *walk, uint64_t *value)
{
    *value = 0;
    for (unsigned shift = 0; walk->next < walk->end; shift += 7) {
        uint8_t byte = *walk->next++;
        *value |= (uint64_t)(byte & 0x7f) << shift % 64;
        if (byte < 0x80)
            return true;
    }
    return false;
}

/* Every supported machine is little-endian. */
static bool skip_block(struct die_walk *walk, size_t length_size)
{
    uint64_t length = 0;
    if (!skip(walk, length_size))
        return false;
    memcpy(&length, walk->next - length_size, length_size);
    return skip(walk, length);
}

static bool skip_variable(struct die_walk *walk, uint64_t form)
{
    uint64_t number;
    if (form == DW_FORM_indirect && !read_leb128(walk, &form))
        return false;
    switch (form) {
    case DW_FORM_block1:
        return skip_block(walk, 1);
    case DW_FORM_block2:
        return skip_block(walk, 2);
    case DW_FORM_block4:
        return skip_block(walk, 4);
    case DW_FORM_block:
    case DW_FORM_exprloc:
        return read_leb128(walk, &number) && skip(walk, number);
    case DW_FORM_string:
        return skip(walk, strnlen((const char *)walk->next, (size_t)(walk->end - walk->next)) + 1);
    case DW_FORM_sdata:
    case DW_FORM_udata:
    case DW_FORM_ref_udata:
    case DW_FORM_addrx:
    case DW_FORM_strx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
        return read_leb128(walk, &number);
    default:
        return size_of_form(walk, form) != VARIABLE_SIZE && skip(walk, (uint64_t)size_of_form(walk, form));
    }
}

/* NULL if the entry's code stands for no abbreviation. */
static struct abbreviation *read_abbreviation(const struct die_walk *walk, Dwarf_Die die)
{
    int tag = dwarf_tag(&die);
    if (tag == DW_TAG_invalid)
        return NULL;
    unsigned name, form;
    size_t count = 0;
    while (dwarf_getabbrevattr(die.abbrev, count, NULL, NULL, NULL) == 0)
        count++;
    struct abbreviation *result = g_malloc0(sizeof *result + count * sizeof *result->variable);
    result->original = die.abbrev;
    result->tag = tag;
    result->has_children = dwarf_haschildren(&die) > 0;
    for (size_t i = 0; i < count && dwarf_getabbrevattr(die.abbrev, i, &name, &form, NULL) == 0; i++) {
        if (name < LISTED_ATTRIBUTES)
            result->attributes[name / 64] |= UINT64_C(1) << name % 64;
        if (size_of_form(walk, form) != VARIABLE_SIZE) {
            result->tail_size += (size_t)size_of_form(walk, form);
            continue;
        }
        result->variable[result->variable_count].size_before = result->tail_size;
        result->variable[result->variable_count++].form = form;
        result->tail_size = 0;
    }
    return result;
}

static const struct abbreviation *abbreviation_of(struct die_walk *walk, const uint8_t *entry, uint64_t code)
{
    GPtrArray *known = walk->abbreviations;
    if (code < known->len && known->pdata[code])
        return known->pdata[code];
    struct abbreviation *read = read_abbreviation(walk, (Dwarf_Die){.addr = (void *)entry, .cu = walk->die.cu});
    if (code >= MAX_CACHED_CODE) {
        g_free(walk->uncached);
        return walk->uncached = read;
    }
    g_ptr_array_set_size(known, (int)MAX(known->len, code + 1));
    return known->pdata[code] = read;
}

static bool is_in_unit(Dwarf_CU *unit, const uint8_t *address)
{
    Dwarf_Die die;
    return dwarf_die_addr_die(dwarf_cu_getdwarf(unit), (void *)address, &die) && die.cu == unit;
}

/* libdw does not tell where a unit ends, and the length in a damaged header may lie past the section. */
static const uint8_t *end_of_unit(Dwarf_Die *top, uint8_t offset_size)
{
    const uint8_t *header = (const uint8_t *)top->addr - dwarf_cuoffset(top);
    size_t length_end = offset_size == 8 ? 12 : 4;
    uint64_t length = 0, inside = 0;
    memcpy(&length, header + length_end - offset_size, offset_size);
    uint64_t outside = MIN(length, UINT64_C(1) << 40) + length_end;
    for (uint64_t tried = outside - 1; inside + 1 < outside; tried = inside + (outside - inside) / 2)
        *(is_in_unit(top->cu, header + tried) ? &inside : &outside) = tried;
    return MAX(header + outside, (const uint8_t *)top->addr);
}

void die_walk_begin(struct die_walk *walk, Dwarf_Die *die)
{
    *walk = (struct die_walk){.abbreviations = g_ptr_array_new_with_free_func(g_free), .next_depth = -1};
    Dwarf_Half version;
    if (!dwarf_cu_die(die->cu, &walk->die, &version, NULL, &walk->address_size, &walk->offset_size, NULL, NULL))
        return;
    walk->reference_size = version == 2 ? walk->address_size : walk->offset_size;
    walk->next = walk->die.addr;
    walk->end = end_of_unit(&walk->die, walk->offset_size);
}

static bool skip_attributes(struct die_walk *walk, const struct abbreviation *abbreviation)
{
    for (size_t i = 0; i < abbreviation->variable_count; i++)
        if (!skip(walk, abbreviation->variable[i].size_before) || !skip_variable(walk, abbreviation->variable[i].form))
            return false;
    return skip(walk, abbreviation->tail_size);
}

bool die_walk_next(struct die_walk *walk)
{
    uint64_t code;
    for (const uint8_t *entry; entry = walk->next, read_leb128(walk, &code);) {
        int depth = walk->next_depth;
        if (code == 0 && --walk->next_depth >= 0)
            continue;
        const struct abbreviation *abbreviation = code ? abbreviation_of(walk, entry, code) : NULL;
        if (!abbreviation || !skip_attributes(walk, abbreviation) ||
            (walk->next_depth += abbreviation->has_children) < 0)
            break;
        if (depth < 0 || depth > walk->deepest_visited)
            continue;
        walk->die.addr = (void *)entry;
        walk->die.abbrev = abbreviation->original;
        walk->abbreviation = abbreviation;
        walk->tag = abbreviation->tag;
        walk->depth = depth;
        walk->deepest_visited = depth + 1;
        return true;
    }
    g_ptr_array_unref(walk->abbreviations);
    g_free(walk->uncached);
    return false;
}

bool die_walk_has(struct die_walk *walk, unsigned attribute)
{
    return attribute < LISTED_ATTRIBUTES ? walk->abbreviation->attributes[attribute / 64] >> attribute % 64 & 1
                                         : dwarf_hasattr(&walk->die, attribute) != 0;
}
