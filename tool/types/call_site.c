#include "tool/types/call_site.h"

#include <string.h>

#include "tool/symbols/debug_info.h"
#include "tool/symbols/symbol_table.h"
#include "tool/types/flow.h"
#include "tool/types/library.h"
#include "tool/types/merging.h"
#include "tool/types/source_evidence.h"

enum { NO_FACTOR = -1 };

static const struct known_allocator {
    const char *symbol; /* for C++, a prefix of the mangled name */
    enum allocator allocator;
    int size, factor; /* indexes of the arguments whose product is the size */
} known_allocators[] = {
    {"malloc", ALLOCATOR_C, 0, NO_FACTOR},
    {"calloc", ALLOCATOR_C, 1, 0},
    {"realloc", ALLOCATOR_REALLOC, 1, NO_FACTOR},
    {"reallocarray", ALLOCATOR_REALLOC, 2, 1},
    {"aligned_alloc", ALLOCATOR_C, 1, NO_FACTOR},
    {"memalign", ALLOCATOR_C, 1, NO_FACTOR},
    {"valloc", ALLOCATOR_C, 0, NO_FACTOR},
    {"posix_memalign", ALLOCATOR_C, 2, NO_FACTOR},
    {"mallocx", ALLOCATOR_C, 0, NO_FACTOR},
    {"rallocx", ALLOCATOR_REALLOC, 1, NO_FACTOR},
    {"_Znwm", ALLOCATOR_NEW, 0, NO_FACTOR},
    {"_Znam", ALLOCATOR_NEW_ARRAY, 0, NO_FACTOR},
    /* Windows, where size_t is long long */
    {"_Znwy", ALLOCATOR_NEW, 0, NO_FACTOR},
    {"_Znay", ALLOCATOR_NEW_ARRAY, 0, NO_FACTOR},
    {"_aligned_malloc", ALLOCATOR_C, 0, NO_FACTOR},
    {"_aligned_realloc", ALLOCATOR_REALLOC, 1, NO_FACTOR},
    {"_recalloc", ALLOCATOR_REALLOC, 2, 1},
    {"_aligned_recalloc", ALLOCATOR_REALLOC, 2, 1},
};

static const struct known_allocator *find_allocator(const char *symbol)
{
    /* The std::nothrow_t and std::align_val_t forms of operator new allocate. Other overloads are placement new. */
    size_t length = strcspn(symbol, "@");
    if (g_str_has_prefix(symbol, "_Zn") && (strstr(symbol, "St9nothrow_t") || strstr(symbol, "St11align_val_t")))
        length = strlen("_Znwm");
    for (size_t i = 0; i < G_N_ELEMENTS(known_allocators); i++)
        if (strlen(known_allocators[i].symbol) == length && memcmp(known_allocators[i].symbol, symbol, length) == 0)
            return &known_allocators[i];
    return NULL;
}

enum allocator allocator_named(const char *symbol)
{
    const struct known_allocator *known = find_allocator(symbol);
    return known ? known->allocator : ALLOCATOR_NONE;
}

bool scopes_function(GArray *scopes, guint count, guint *position)
{
    for (*position = count; (*position)-- > 0;)
        if (die_is_function(&g_array_index(scopes, Dwarf_Die, *position)))
            return true;
    return false;
}

static void free_site(void *pointer)
{
    struct call_site *site = pointer;
    g_array_unref(site->scopes);
    g_array_unref(site->uses.evidence);
    g_slist_free_full(site->ambiguity, g_free);
    g_free(site);
}

static bool run_to_call(const struct call_site *site, struct machine *machine, uint32_t *index)
{
    struct routine *routine = routine_at(site->program, site->address);
    *index = routine ? routine_find(routine, site->address) : NO_INSTRUCTION;
    return *index != NO_INSTRUCTION && routine->code[*index].operation >= OP_CALL &&
           flow_run_to(machine, routine, *index);
}

/* The size that is passed to an allocator behind a function pointer: its only size_t, a calloc's product, or the new
 * size in a signature like lua_Alloc's (context, block, old size, new size). If this is wrong, the samples' sizes do
 * not fit the type. */
static void read_indirect_size(struct call_site *site, struct member pointer)
{
    struct type *function = pointer.type;
    int count = 0, sizes = 0, last = 0;
    if (!type_is(function, TYPE_OTHER) || !type_is(type_of(function->catalog, &function->die), TYPE_POINTER))
        return;
    EACH_CHILD (parameter, &function->die) {
        struct type *type = type_of(function->catalog, &parameter);
        if (count == site->program->convention->argument_count || !type ||
            (type->kind != TYPE_POINTER && type->kind != TYPE_SCALAR))
            return;
        if (type->kind == TYPE_SCALAR && type->size == WORD) {
            sizes++;
            last = count;
        }
        count++;
    }
    bool is_calloc = sizes == 2 && count <= 3 && pointer.name && strstr(pointer.name, "calloc");
    site->has_size = sizes == 1 || is_calloc || (sizes == 2 && count == 4 && last == 3);
    if (site->has_size)
        site->size =
            is_calloc ? value_multiply(site->arguments[last - 1], site->arguments[last]) : site->arguments[last];
}

static void read_call(struct call_site *site)
{
    struct machine machine;
    uint32_t index;
    if (!run_to_call(site, &machine, &index))
        return;
    site->entry = machine.routine->entry;
    site->callee = program_callee(site->program, &machine.routine->code[index]);
    const struct calling_convention *convention = site->program->convention;
    for (int i = 0; i < convention->argument_count; i++) {
        struct value argument = machine.state.registers[convention->arguments[i]];
        site->arguments[i] = argument.kind == VALUE_NUMBER ? argument : UNKNOWN_VALUE;
        site->arguments[i].identity = 0;
    }
    if (!site->callee.address && !site->callee.symbol[0])
        read_indirect_size(site, machine_callee_type(&machine, &machine.routine->code[index]));
    const struct known_allocator *known = find_allocator(site->callee.symbol);
    if (!known)
        return;
    site->allocator = known->allocator;
    site->size = site->arguments[known->size];
    if (known->factor == NO_FACTOR)
        return;
    struct value factor = site->arguments[known->factor];
    site->hints.is_product =
        value_is_constant(site->size) && site->size.offset > 1 && value_is_constant(factor) && factor.offset > 1;
    site->size = value_multiply(site->size, factor);
}

struct call_site *call_site_at(struct program *program, uint64_t address)
{
    if (!program->sites)
        program->sites = g_hash_table_new_full(NULL, NULL, NULL, free_site);
    struct call_site *site = g_hash_table_lookup(program->sites, GSIZE_TO_POINTER(address));
    if (site)
        return site;
    site = g_new(struct call_site, 1);
    *site = (struct call_site){.program = program,
                               .address = address,
                               .symbol = "",
                               .scopes = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die)),
                               .callee = {"", 0},
                               .size = UNKNOWN_VALUE,
                               .uses = {.evidence = g_array_new(FALSE, FALSE, sizeof(struct type_evidence))}};
    g_hash_table_insert(program->sites, GSIZE_TO_POINTER(address), site);
    for (int i = 0; i < ARGUMENT_COUNT; i++)
        site->arguments[i] = UNKNOWN_VALUE;
    struct symbol_extent symbol;
    if (symbol_table_extent(program->parts.symbols, address, &symbol))
        site->symbol = symbol.name;
    debug_info_scopes_at(program->parts.debug_info, address, &site->unit, site->scopes);
    Dwarf_Die unit;
    site->is_rust = site->scopes->len > 0 &&
                    dwarf_diecu(&g_array_index(site->scopes, Dwarf_Die, 0), &unit, NULL, NULL) &&
                    dwarf_srclang(&unit) == DW_LANG_Rust;
    routine_trim_cache(program);
    if (!site->is_rust)
        read_call(site);
    return site;
}

void call_site_follow(struct call_site *site)
{
    if (site->is_followed)
        return;
    site->is_followed = true;
    struct machine machine;
    uint32_t index;
    bool has_code = run_to_call(site, &machine, &index);
    if (has_code)
        evidence_gather(&machine, index, site->scopes, g_str_has_prefix(site->callee.symbol, "posix_memalign"),
                        &site->uses);
    if (site->scopes->len == 0)
        return;
    site->is_merged = program_is_folded(site->program, site->address) || merging_lost_position(site);
    library_add_evidence(site);
    if (has_code && !site->is_merged)
        source_add_evidence(site, machine.routine);
}

const char *call_site_unread_source(struct program *program, uint64_t address)
{
    const struct call_site *site =
        program->sites ? g_hash_table_lookup(program->sites, GSIZE_TO_POINTER(address)) : NULL;
    return site ? site->unread_source : NULL;
}

struct unit_index *call_site_unit(const struct call_site *site)
{
    if (site->scopes->len == 0)
        return NULL;
    Dwarf_Die function = die_origin(&g_array_index(site->scopes, Dwarf_Die, 0));
    return catalog_unit_of(site->program->catalog, &function);
}

GPtrArray *call_site_tail_calls(struct program *program, uint64_t entry)
{
    g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    struct routine *routine = routine_at(program, entry);
    for (uint32_t i = 0; routine && i < routine->count; i++)
        if (routine->code[i].operation >= OP_JUMP && routine->code[i].operation < OP_RETURN &&
            routine->steps[i].target == NO_INSTRUCTION)
            g_array_append_val(addresses, routine->code[i].address);
    GPtrArray *sites = g_ptr_array_new();
    for (guint i = 0; i < addresses->len; i++)
        g_ptr_array_add(sites, call_site_at(program, g_array_index(addresses, uint64_t, i)));
    return sites;
}
