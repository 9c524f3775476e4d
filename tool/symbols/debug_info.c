/* libdw's own look-ups need .debug_aranges, which clang leaves out, and walk a whole unit for each address.
 * So units and their functions are indexed here, each on first use. */
#include "tool/symbols/debug_info.h"

#include <dwarf.h>

#include "tool/symbols/die.h"
#include "tool/symbols/die_walk.h"
#include "tool/symbols/dwarf_names.h"
#include "tool/symbols/pe/windows_path.h"
#include "tool/symbols/ranges.h"

enum { MAX_NESTING = 512, MAX_UNITS_COMPARED = 8 };

struct unit {
    Dwarf_Die die;     /* the unit that has the line table */
    Dwarf_Die content; /* the unit that has the functions; differs from `die` with split DWARF */
    GArray *functions; /* of Dwarf_Die */
    GArray *function_ranges;
};

struct debug_info {
    Dwarf_Addr bias;
    GArray *units;
    GArray *unit_ranges;
    struct dwarf_names *names;
    GHashTable *inner_scopes; /* by the address of the outer scope's entry */
};

/* The blocks and inlined calls that lie directly in a function, a block or an inlined call. */
struct inner_scopes {
    GArray *dies;
    GArray *ranges; /* the values are indexes of dies */
};

static void free_inner_scopes(void *pointer)
{
    struct inner_scopes *inner = pointer;
    g_array_unref(inner->dies);
    g_array_unref(inner->ranges);
    g_free(inner);
}

static void add_ranges(GArray *ranges, Dwarf_Die *die, uint64_t value)
{
    Dwarf_Addr base, start, end;
    /* The linker leaves the code that it discarded at address 0. */
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start > 1 && start < end)
            ranges_add(ranges, start, end, value);
}

struct debug_info *debug_info_open(Dwfl_Module *module)
{
    Dwarf_Addr bias;
    Dwarf *dwarf = dwfl_module_getdwarf(module, &bias);
    if (!dwarf)
        return NULL;
    struct debug_info *info = g_new(struct debug_info, 1);
    *info = (struct debug_info){bias, g_array_new(FALSE, FALSE, sizeof(struct unit)), ranges_new(), dwarf_names_new(),
                                g_hash_table_new_full(NULL, NULL, NULL, free_inner_scopes)};
    struct unit unit = {0};
    uint8_t type;
    for (Dwarf_CU *cursor = NULL;
         dwarf_get_units(dwarf, cursor, &cursor, NULL, &type, &unit.die, &unit.content) == 0;) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        if (type == DW_UT_compile || !unit.content.addr)
            unit.content = unit.die;
        add_ranges(info->unit_ranges, &unit.die, info->units->len);
        g_array_append_val(info->units, unit);
    }
    ranges_sort(info->unit_ranges);
    return info;
}

void debug_info_close(struct debug_info *info)
{
    if (!info)
        return;
    for (guint i = 0; i < info->units->len; i++) {
        struct unit *unit = &g_array_index(info->units, struct unit, i);
        g_clear_pointer(&unit->functions, g_array_unref);
        g_clear_pointer(&unit->function_ranges, g_array_unref);
    }
    g_array_unref(info->units);
    g_array_unref(info->unit_ranges);
    g_hash_table_unref(info->inner_scopes);
    dwarf_names_free(info->names);
    g_free(info);
}

static void index_functions(struct unit *unit)
{
    struct die_walk walk;
    for (die_walk_begin(&walk, &unit->content); die_walk_next(&walk);) {
        if (walk.tag == DW_TAG_subprogram && die_walk_has_code(&walk)) {
            add_ranges(unit->function_ranges, &walk.die, unit->functions->len);
            g_array_append_val(unit->functions, walk.die);
        }
    }
}

static struct unit *find_unit(struct debug_info *info, Dwarf_Addr address)
{
    const struct range *range = ranges_find(info->unit_ranges, address);
    return range ? &g_array_index(info->units, struct unit, range->value) : NULL;
}

static bool find_function(struct unit *unit, Dwarf_Addr address, Dwarf_Die *function)
{
    if (!unit->functions) {
        unit->functions = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
        unit->function_ranges = ranges_new();
        index_functions(unit);
        ranges_sort(unit->function_ranges);
    }
    const struct range *range = ranges_find(unit->function_ranges, address);
    if (range)
        *function = g_array_index(unit->functions, Dwarf_Die, range->value);
    return range != NULL;
}

static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) &&
           dwarf_peel_type(type, type) == 0;
}

static bool is_raw_pointer(Dwarf_Die *type)
{
    Dwarf_Die target;
    return dwarf_tag(type) == DW_TAG_pointer_type &&
           (!type_of(type, &target) || (dwarf_tag(&target) == DW_TAG_base_type && dwarf_bytesize(&target) == 1));
}

static enum signature signature_of(Dwarf_Die *instance)
{
    Dwarf_Attribute attribute;
    Dwarf_Die function = *instance;
    Dwarf_Die type, child;
    /* An inlined instance lists only the parameters that survived. */
    dwarf_formref_die(dwarf_attr(instance, DW_AT_abstract_origin, &attribute), &function);
    if (!type_of(&function, &type) || !is_raw_pointer(&type))
        return SIGNATURE_OTHER;
    for (int end = dwarf_child(&function, &child); !end; end = dwarf_siblingof(&child, &child))
        if (dwarf_tag(&child) == DW_TAG_formal_parameter && type_of(&child, &type) &&
            (dwarf_tag(&type) == DW_TAG_base_type || is_raw_pointer(&type)))
            return SIGNATURE_OF_ALLOCATOR;
    return SIGNATURE_OTHER;
}

static void describe_function(struct debug_info *info, struct unit *unit, struct source_frame *frame,
                              Dwarf_Die *function)
{
    frame->function = dwarf_names_function(info->names, &unit->content, function, &frame->alias);
    frame->signature = (uint8_t)signature_of(function);
}

static const char *file_name(struct unit *unit, const char *path)
{
    const char *folder = path && path[0] != '/' ? die_string(&unit->die, DW_AT_comp_dir) : NULL;
    if (!folder || (folder[0] != '/' && !windows_path_is_absolute(folder)))
        return intern(path ? path : "");
    g_autofree char *whole = folder[0] == '/' ? g_canonicalize_filename(path, folder) : windows_path_join(folder, path);
    return intern(whole);
}

/* Reads a file and a line attribute. If they are inherited from another unit, that unit's file table applies. */
static struct source_frame position_of(struct unit *unit, Dwarf_Die *die, unsigned file_name_id, unsigned line_id)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file_index;
    Dwarf_Word line = 0;
    Dwarf_Die owner;
    Dwarf_Files *files;
    const char *path = NULL;
    if (dwarf_formudata(dwarf_attr_integrate(die, file_name_id, &attribute), &file_index) == 0 &&
        dwarf_cu_die(attribute.cu, &owner, NULL, NULL, NULL, NULL, NULL, NULL) &&
        dwarf_getsrcfiles(&owner, &files, NULL) == 0)
        path = dwarf_filesrc(files, file_index, NULL, NULL);
    dwarf_formudata(dwarf_attr_integrate(die, line_id, &attribute), &line);
    return (struct source_frame){.file = file_name(unit, path), .line = (uint32_t)line};
}

struct source_frame debug_info_function_at(struct debug_info *info, uint64_t address)
{
    struct unit *unit = info ? find_unit(info, address - info->bias) : NULL;
    Dwarf_Die function;
    if (!unit || !find_function(unit, address - info->bias, &function))
        return (struct source_frame){.file = intern("")};
    struct source_frame frame = position_of(unit, &function, DW_AT_decl_file, DW_AT_decl_line);
    describe_function(info, unit, &frame, &function);
    return frame;
}

static const struct inner_scopes *inner_scopes_of(struct debug_info *info, Dwarf_Die *scope)
{
    struct inner_scopes *inner = g_hash_table_lookup(info->inner_scopes, scope->addr);
    if (inner)
        return inner;
    inner = g_new(struct inner_scopes, 1);
    *inner = (struct inner_scopes){g_array_new(FALSE, FALSE, sizeof(Dwarf_Die)), ranges_new()};
    Dwarf_Die die;
    DIE_EACH_CHILD (die, scope) {
        if (dwarf_tag(&die) == DW_TAG_inlined_subroutine || dwarf_tag(&die) == DW_TAG_lexical_block) {
            add_ranges(inner->ranges, &die, inner->dies->len);
            g_array_append_val(inner->dies, die);
        }
    }
    ranges_sort(inner->ranges);
    g_hash_table_insert(info->inner_scopes, scope->addr, inner);
    return inner;
}

/* If several inner scopes cover the address, takes the first in the file. */
static bool step_inwards(struct debug_info *info, Dwarf_Die *scope, Dwarf_Addr address)
{
    const struct inner_scopes *inner = inner_scopes_of(info, scope);
    uint64_t first = UINT64_MAX;
    for (const struct range *range = ranges_find(inner->ranges, address); range;
         range = ranges_find_next(inner->ranges, range, address))
        first = MIN(first, range->value);
    if (first != UINT64_MAX)
        *scope = g_array_index(inner->dies, Dwarf_Die, first);
    return first != UINT64_MAX;
}

/* Prelinked files are skipped: their DWARF addresses differ from their code addresses, and callers compare them. */
static struct unit *find_unbiased_function(struct debug_info *info, uint64_t address, Dwarf_Die *function)
{
    struct unit *unit = info && info->bias == 0 ? find_unit(info, address) : NULL;
    return unit && find_function(unit, address, function) ? unit : NULL;
}

bool debug_info_entry_at(struct debug_info *info, uint64_t address, Dwarf_Die *function)
{
    return find_unbiased_function(info, address, function) != NULL;
}

bool debug_info_scopes_at(struct debug_info *info, uint64_t address, Dwarf_Die *unit_die, GArray *scopes)
{
    Dwarf_Die scope;
    struct unit *unit = find_unbiased_function(info, address, &scope);
    if (!unit)
        return false;
    *unit_die = unit->die;
    do
        g_array_append_val(scopes, scope);
    while (scopes->len < MAX_NESTING && step_inwards(info, &scope, address));
    return true;
}

bool debug_info_is_shared(struct debug_info *info, uint64_t address)
{
    const char *first = NULL;
    int compared = 0;
    /* Every unit that uses an inline function may list the address of its single copy. */
    for (const struct range *of_unit = info && info->bias == 0 ? ranges_find(info->unit_ranges, address) : NULL;
         of_unit && compared++ < MAX_UNITS_COMPARED; of_unit = ranges_find_next(info->unit_ranges, of_unit, address)) {
        struct unit *unit = &g_array_index(info->units, struct unit, of_unit->value);
        Dwarf_Die function;
        if (!find_function(unit, address, &function))
            continue;
        for (const struct range *range = ranges_find(unit->function_ranges, address); range;
             range = ranges_find_next(unit->function_ranges, range, address)) {
            const char *name = dwarf_stated_name(&g_array_index(unit->functions, Dwarf_Die, range->value));
            if (first && name != first)
                return true;
            first = name;
        }
    }
    return false;
}

void debug_info_frames_at(struct debug_info *info, uint64_t address, GArray *frames)
{
    struct source_frame frame = {.file = intern("")};
    address -= info ? info->bias : 0;
    struct unit *unit = info ? find_unit(info, address) : NULL;
    if (!unit) {
        g_array_append_val(frames, frame);
        return;
    }
    Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
    int line = 0;
    if (row && dwarf_lineno(row, &line) == 0)
        frame = (struct source_frame){.file = file_name(unit, dwarf_linesrc(row, NULL, NULL)), .line = (uint32_t)line};

    g_autoptr(GArray) chain = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
    Dwarf_Die scope;
    if (find_function(unit, address, &scope)) {
        g_array_append_val(chain, scope);
        while (chain->len < MAX_NESTING && step_inwards(info, &scope, address))
            if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
                g_array_append_val(chain, scope);
    }
    for (guint i = chain->len; i > 1; i--) {
        Dwarf_Die *inlined = &g_array_index(chain, Dwarf_Die, i - 1);
        describe_function(info, unit, &frame, inlined);
        g_array_append_val(frames, frame);
        frame = position_of(unit, inlined, DW_AT_call_file, DW_AT_call_line);
    }
    if (chain->len > 0)
        describe_function(info, unit, &frame, &g_array_index(chain, Dwarf_Die, 0));
    g_array_append_val(frames, frame);
}
