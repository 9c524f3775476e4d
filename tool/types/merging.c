#include "tool/types/merging.h"

#include <string.h>

#include "tool/types/flow.h"
#include "tool/types/function_facts.h"
#include "tool/types/library.h"

enum { ROWS_TO_TRY = 64 };

bool merging_lost_position(struct call_site *site)
{
    Dwarf_Line *row = dwarf_getsrc_die(&site->unit, site->address);
    int line = 0, column = 0;
    if (!row || dwarf_lineno(row, &line) != 0 || dwarf_linecol(row, &column) != 0 || line == 0)
        return true;
    /* Merged calls from one line keep the line and lose the column. That is no sign in a unit without columns. */
    const char *producer = die_string(&site->unit, DW_AT_producer);
    Dwarf_Lines *rows;
    size_t count;
    if (column || !producer || !strstr(producer, "clang") || dwarf_getsrclines(&site->unit, &rows, &count) != 0)
        return false;
    for (size_t i = 0; i < MIN(count, ROWS_TO_TRY) && !column; i++)
        dwarf_linecol(dwarf_onesrcline(rows, i), &column);
    return column != 0;
}

bool merging_may_be_unmarked(struct call_site *site)
{
    const char *producer = NULL;
    Dwarf_Die unit;
    if (dwarf_diecu(&g_array_index(site->scopes, Dwarf_Die, 0), &unit, NULL, NULL))
        producer = die_string(&unit, DW_AT_producer);
    if (!producer || strstr(producer, "clang"))
        return !producer;
    /* gcc records its flags in the producer string, unless that is turned off. */
    const char *level = g_strrstr(producer, " -O");
    return level ? level[3] != '0' : !strstr(producer, " -g");
}

bool merging_scope_calls(struct call_site *site, Dwarf_Die *scope, bool is_any)
{
    struct routine *routine = routine_at(site->program, site->address);
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; routine && (at = dwarf_ranges(scope, at, &base, &start, &end)) > 0;) {
        for (uint32_t i = routine_find(routine, start); i < routine->count && routine->code[i].address < end; i++) {
            enum operation operation = routine->code[i].operation;
            if (operation != OP_CALL && (operation != OP_JUMP || routine->steps[i].target != NO_INSTRUCTION))
                continue;
            struct callee callee = program_callee(site->program, &routine->code[i]);
            if ((is_any && (operation == OP_JUMP || flow_falls_through(routine, i))) ||
                strcmp(callee.symbol, site->callee.symbol) == 0 || (site->allocator && allocator_named(callee.symbol)))
                return true;
        }
    }
    return false;
}

struct search {
    struct call_site *site;
    struct catalog *catalog;
    struct type *type;
    struct value size;
    bool is_in_library; /* the call is in std::allocator, so the program's variables do not receive the block */
};

static bool could_be_object(const struct search *search, struct type *other)
{
    if (!other || !other->size || type_starts_with(search->type, other))
        return false;
    if (search->type && other->size == search->type->size)
        return true;
    if (value_is_constant(search->size))
        return other->size == (uint64_t)search->size.offset;
    return (search->size.is_joined && other->kind == TYPE_RECORD && other->size % search->size.stride == 0);
}

/* Whether the block could be one `other`, or an array of them. */
static bool could_be_object_or_array(const struct search *search, struct type *other)
{
    return could_be_object(search, other) ||
           (other && other->size && !type_starts_with(search->type, other) && search->size.stride % other->size == 0 &&
            (uint64_t)search->size.offset % other->size == 0);
}

enum similarity { DIFFERENT, SAME_SHAPE, SAME_SHAPE_OTHER_TYPE };

static enum similarity compare_functions(const struct search *search, Dwarf_Die *own_die, Dwarf_Die *other_die)
{
    struct function_facts *own = function_facts_of(search->catalog, own_die);
    struct function_facts *other = function_facts_of(search->catalog, other_die);
    /* Templates produce many small functions of the same shape, so only those with the same name are compared. */
    bool is_library = function_is_in_library(own);
    if (own->origin == other->origin ||
        ((is_library || own->name[own->bare_length] || other->name[other->bare_length]) &&
         (own->bare_length != other->bare_length || memcmp(own->name, other->name, own->bare_length) != 0)) ||
        is_library != function_is_in_library(other))
        return DIFFERENT;
    const GPtrArray *ours = function_types(own), *theirs = function_types(other);
    bool has_type = false, differs = false;
    for (guint i = 0; i < ours->len; i++) {
        struct type *a = ours->pdata[i];
        struct type *b = ours->len == theirs->len ? theirs->pdata[i] : NULL;
        if (ours->len != theirs->len || !a != !b || (a && (a->kind != b->kind || a->size != b->size)))
            return DIFFERENT;
        bool is_ours = search->type && type_equals(type_pointee(a), search->type);
        has_type |= is_ours;
        differs |= is_ours && (is_library ? could_be_object : could_be_object_or_array)(search, type_pointee(b));
    }
    return differs ? SAME_SHAPE_OTHER_TYPE : has_type || is_library ? DIFFERENT : SAME_SHAPE;
}

static bool encloses(const struct search *search, const Dwarf_Die *scope)
{
    for (guint i = 0; i < search->site->scopes->len; i++)
        if (g_array_index(search->site->scopes, Dwarf_Die, i).addr == scope->addr)
            return true;
    return false;
}

static bool has_evidence_in_callers(const struct search *search, guint inlined)
{
    EACH_EVIDENCE (item, search->site->uses.evidence)
        for (guint i = 0; i < inlined && item->offset == 0 && item->kind != EVIDENCE_ARGUMENT &&
                          type_equals(item->type, search->type);
             i++)
            if (g_array_index(search->site->scopes, Dwarf_Die, i).addr == item->owner.addr)
                return true;
    return false;
}

/* Which of two functions without a typed variable was inlined does not matter if its caller gives the type. */
static bool resembles_inlined_function(const struct search *search, Dwarf_Die *other, enum similarity least)
{
    GArray *scopes = search->site->scopes;
    for (guint at = scopes->len; scopes_function(scopes, at, &at) && at > 0;)
        if (compare_functions(search, &g_array_index(scopes, Dwarf_Die, at), other) >=
            (has_evidence_in_callers(search, at) ? SAME_SHAPE_OTHER_TYPE : least))
            return true;
    return false;
}

/* NULL for a reference, and for a temporary of a system header's macro, because these do not hold new blocks. */
static struct type *pointee_of_variable(const struct search *search, Dwarf_Die *variable)
{
    struct type *type = type_of(search->catalog, variable);
    return type_is_reference(type) || g_str_has_prefix(die_name(variable), "__") ? NULL : type_pointee(type);
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_DIE_DEPTH */
static bool has_other_candidate_in(const struct search *search, Dwarf_Die *scope, bool is_in_own, int depth)
{
    bool is_inlined = dwarf_tag(scope) == DW_TAG_inlined_subroutine;
    bool is_own = encloses(search, scope);
    is_in_own = is_own || (is_in_own && !is_inlined);
    /* In another lexical block of the same function, arrays count too, unless the source has been checked. */
    bool allows_arrays = is_in_own && !is_own && !search->site->is_source_checked;
    if (is_inlined && !is_own && resembles_inlined_function(search, scope, SAME_SHAPE_OTHER_TYPE) &&
        !merging_scope_calls(search->site, scope, false))
        return true;
    EACH_CHILD (die, scope) {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_variable && !search->is_in_library && !dwarf_hasattr(&die, DW_AT_location) &&
            !dwarf_hasattr(&die, DW_AT_const_value) &&
            (allows_arrays ? could_be_object_or_array : could_be_object)(search, pointee_of_variable(search, &die)) &&
            !library_owns_die(&die) && (is_own || !merging_scope_calls(search->site, scope, false)))
            return true;
        if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) && depth < MAX_DIE_DEPTH &&
            has_other_candidate_in(search, &die, is_in_own, depth + 1))
            return true;
    }
    return false;
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_DIE_DEPTH */
static void gather_origins(Dwarf_Die *scope, GHashTable *origins, int depth)
{
    EACH_CHILD (die, scope) {
        if (dwarf_tag(&die) == DW_TAG_variable)
            g_hash_table_add(origins, die_origin(&die).addr);
        else if (dwarf_tag(&die) == DW_TAG_lexical_block && depth < MAX_DIE_DEPTH)
            gather_origins(&die, origins, depth + 1);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_DIE_DEPTH */
static bool has_removed_variable(const struct search *search, Dwarf_Die *scope, GHashTable *remaining, int depth)
{
    EACH_CHILD (die, scope) {
        if (dwarf_tag(&die) == DW_TAG_variable && !dwarf_hasattr(&die, DW_AT_location) &&
            !g_hash_table_contains(remaining, die.addr) &&
            could_be_object_or_array(search, pointee_of_variable(search, &die)))
            return true;
        if (dwarf_tag(&die) == DW_TAG_lexical_block && depth < MAX_DIE_DEPTH &&
            has_removed_variable(search, &die, remaining, depth + 1))
            return true;
    }
    return false;
}

/* Without variables, the callers of an inlined function have no condition to choose between it and another call. */
static bool callers_have_variables(const struct search *search, guint inlined)
{
    for (guint i = 0; i < inlined; i++) {
        Dwarf_Die origin = die_origin(&g_array_index(search->site->scopes, Dwarf_Die, i));
        EACH_CHILD (die, &origin)
            if (die_is_variable(&die))
                return true;
    }
    return false;
}

/* Without the source, a lexical block or inlined call that was merged away shows only in the abstract origins. */
static bool has_removed_candidate(const struct search *search, const struct unit_index *unit)
{
    GArray *scopes = search->site->scopes;
    for (guint at = scopes->len; scopes_function(scopes, at, &at);) {
        Dwarf_Die *function = &g_array_index(scopes, Dwarf_Die, at);
        Dwarf_Die origin = die_origin(function);
        if (origin.addr == function->addr || library_owns_die(&origin))
            continue;
        g_autoptr(GHashTable) remaining = g_hash_table_new(NULL, NULL);
        gather_origins(function, remaining, 0);
        if (has_removed_variable(search, &origin, remaining, 0))
            return true;
        for (guint i = 0, count = !callers_have_variables(search, at) || has_evidence_in_callers(search, at)
                                      ? 0
                                      : unit->codeless->len;
             i < count; i++)
            if (compare_functions(search, function, &g_array_index(unit->codeless, Dwarf_Die, i)) ==
                SAME_SHAPE_OTHER_TYPE)
                return true;
    }
    return false;
}

/* A function that gcc folds into another has no code in DWARF. Its symbol is either missing, an alias, a jump to the
 * other function, or a copy of it. */
static bool was_folded_into_site(const struct search *search, Dwarf_Die *removed)
{
    struct call_site *site = search->site;
    if (dwarf_hasattr(removed, DW_AT_inline))
        return resembles_inlined_function(search, removed, SAME_SHAPE_OTHER_TYPE);
    const char *symbol = die_string(removed, DW_AT_linkage_name);
    uint64_t address = program_address_of(site->program, symbol ? symbol : die_name(removed));
    if (address && site->entry && routine_jump_target(site->program, address) == site->entry)
        return true;
    return resembles_inlined_function(search, removed,
                                      address || !symbol != !catalog_unit_of(search->catalog, removed)->is_cpp
                                          ? SAME_SHAPE_OTHER_TYPE
                                          : SAME_SHAPE) ||
           (!address &&
            compare_functions(search, &g_array_index(site->scopes, Dwarf_Die, 0), removed) == SAME_SHAPE_OTHER_TYPE);
}

static bool is_ambiguous(struct call_site *site, struct type *type, struct value size)
{
    struct search search = {site, site->program->catalog, type, size, library_allocated_type(site) != NULL};
    if (site->scopes->len == 0)
        return false;
    Dwarf_Die *function = &g_array_index(site->scopes, Dwarf_Die, 0);
    if (has_other_candidate_in(&search, function, true, 0))
        return true;
    /* After link-time optimisation, code and declarations are in different units. */
    Dwarf_Die origin = die_origin(function);
    struct unit_index *unit = catalog_unit_of(search.catalog, &origin);
    GHashTable *instantiated = catalog_unit_of(search.catalog, function)->instantiated;
    if (!merging_may_be_unmarked(site))
        return false;
    if (!site->is_source_checked && !search.is_in_library && has_removed_candidate(&search, unit))
        return true;
    for (guint i = 0; i < unit->codeless->len; i++) {
        Dwarf_Die *removed = &g_array_index(unit->codeless, Dwarf_Die, i);
        if (!g_hash_table_contains(instantiated, removed->addr) && was_folded_into_site(&search, removed))
            return true;
    }
    return false;
}

struct answer {
    struct type *type;
    struct value size;
    bool is_ambiguous;
};

bool merging_is_ambiguous(struct call_site *site, struct type *type, struct value size)
{
    for (const GSList *each = site->ambiguity; each; each = each->next) {
        const struct answer *known = each->data;
        if (known->type == type && value_equals(known->size, size))
            return known->is_ambiguous;
    }
    struct answer answer = {type, size, is_ambiguous(site, type, size)};
    if (site->is_followed)
        site->ambiguity = g_slist_prepend(site->ambiguity, g_memdup2(&answer, sizeof answer));
    return answer.is_ambiguous;
}
