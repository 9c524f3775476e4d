#include "tool/types/source_evidence.h"

#include "tool/symbols/demangle.h"
#include "tool/types/library.h"
#include "tool/types/merging.h"
#include "tool/types/source_call.h"

struct position {
    const char *path;
    uint64_t line, column;
};

/* One level of inlining around a call: the function, and the call as it is written in that function. */
struct level {
    struct name_scope scope;
    Dwarf_Die function;
    const struct source_file *file;
    struct source_call call;
    bool is_new, is_direct_call; /* a direct call names its callee, so it is not a macro */
};

static struct position position_of_code(struct call_site *site, uint64_t address)
{
    Dwarf_Line *row = dwarf_getsrc_die(&site->unit, address);
    int line, column;
    if (!row || dwarf_lineno(row, &line) != 0 || dwarf_linecol(row, &column) != 0)
        return (struct position){0};
    return (struct position){dwarf_linesrc(row, NULL, NULL), (uint64_t)line, (uint64_t)column};
}

static struct position position_of_inlined(struct call_site *site, Dwarf_Die *inlined)
{
    Dwarf_Files *files;
    if (dwarf_getsrcfiles(&site->unit, &files, NULL) != 0)
        return (struct position){0};
    return (struct position){dwarf_filesrc(files, die_number(inlined, DW_AT_call_file, UINT64_MAX), NULL, NULL),
                             die_number(inlined, DW_AT_call_line, 0), die_number(inlined, DW_AT_call_column, 0)};
}

static bool is_within(struct position position, const struct source_call *call)
{
    const struct token *first = call->first;
    const struct token *last = token_is(call->name, "new") ? call->last : call->name + 1;
    return (position.line > first->line || (position.line == first->line && position.column >= first->column)) &&
           (position.line < last->line ||
            (position.line == last->line && position.column < last->column + strlen(last->text)));
}

static bool names_callee(const struct token *name, const char *callee)
{
    g_autofree char *bare = g_strndup(callee, strcspn(callee, "(<"));
    const char *colon = strrchr(bare, ':');
    /* A compiler turns malloc and memset into calloc. */
    return token_is(name + 1, "(") &&
           (token_is(name, colon ? colon + 1 : bare) || (allocator_named(callee) && allocator_named(name->text)));
}

static bool read_level(struct call_site *site, struct position position, const char *callee, struct level *level)
{
    if (!position.path || !position.line || !position.column || library_owns_file(position.path))
        return false;
    const char *path = source_file_path(&site->unit, position.path);
    level->file = path ? source_file_open(site->program, &site->unit, path) : NULL;
    if (!level->file && !site->unread_source)
        site->unread_source = path;
    const struct token *at = level->file ? source_file_token(level->file, position.line, position.column) : NULL;
    if (!at || (!level->file->has_checksum && !source_file_declares(level->file, &level->function)))
        return false;
    level->is_new = g_str_has_prefix(callee, "operator new") && source_read_new(&level->scope, at, &level->call);
    if (!level->is_new && !source_read_call(&level->scope, at, &level->call))
        return false;
    /* gcc may give a call that is nested in an argument the position of the outer call. */
    const struct token *nested = NULL;
    int nested_count = 0;
    for (at = level->call.name; !level->is_new && !names_callee(level->call.name, callee) && at < level->call.last;
         at++)
        if (names_callee(at, callee) && nested_count++ == 0)
            nested = at;
    if (nested_count > 1 || (nested && !source_read_call(&level->scope, nested, &level->call)))
        return false;
    level->is_direct_call = level->is_new || names_callee(level->call.name, callee);
    return true;
}

static const struct token *body_of(struct level *level)
{
    const struct token *at = source_file_token(level->file, die_number(&level->function, DW_AT_decl_line, 0), 0);
    /* Its class may begin on the same line. */
    const char *name = die_name(&level->function);
    for (const struct token *word = at; word && word < level->call.name && word->line == at->line; word++) {
        if (strlen(word->text) == strcspn(name, "<") && g_str_has_prefix(name, word->text) && token_is(word + 1, "(")) {
            at = word;
            break;
        }
    }
    while (at && at < level->call.name && !(token_is(at, "{") && at + at->partner > level->call.name))
        at++;
    return at && at < level->call.name ? at : NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_DIE_DEPTH */
static bool has_inlined_call(struct call_site *site, Dwarf_Die *scope, const struct source_call *call, bool is_any,
                             int depth)
{
    EACH_CHILD (die, scope) {
        if (dwarf_tag(&die) == DW_TAG_lexical_block && depth < MAX_DIE_DEPTH &&
            has_inlined_call(site, &die, call, is_any, depth + 1))
            return true;
        if (dwarf_tag(&die) == DW_TAG_inlined_subroutine && is_within(position_of_inlined(site, &die), call) &&
            merging_scope_calls(site, &die, is_any))
            return true;
    }
    return false;
}

static bool has_own_code(struct call_site *site, struct routine *routine, struct level *level,
                         const struct source_call *call)
{
    for (uint32_t i = 0; i < routine->count; i++) {
        const struct instruction *instruction = &routine->code[i];
        bool leaves = instruction->operation == OP_CALL ||
                      (instruction->operation == OP_JUMP && routine->steps[i].target == NO_INSTRUCTION);
        if (leaves && is_within(position_of_code(site, instruction->address), call) &&
            dwarf_haspc(&level->function, instruction->address) > 0)
            return true;
    }
    return has_inlined_call(site, &level->function, call, call->name->text != level->call.name->text, 0);
}

/* `callees` are the names of the allocating functions found at the levels read so far. */
static bool allocates(const struct token *at, GPtrArray *callees)
{
    return token_is(at, "new") ||
           (token_is(at + 1, "(") &&
            (allocator_named(at->text) || g_ptr_array_find_with_equal_func(callees, at->text, g_str_equal, NULL)));
}

static const struct token *allocation_in_helper(const struct level *level, const struct token *call, GPtrArray *callees)
{
    const struct token *body = token_is(call + 1, "(") ? g_hash_table_lookup(level->file->bodies, call->text) : NULL;
    for (const struct token *at = body; body && at < body + body->partner; at++)
        if (allocates(at, callees))
            return at;
    return NULL;
}

/* Adds the called function, and each function that its body calls with a sizeof as the first argument. */
static void add_callees(const struct level *level, GPtrArray *callees)
{
    const struct token *body = g_hash_table_lookup(level->file->bodies, level->call.name->text);
    g_ptr_array_add(callees, (void *)level->call.name->text);
    for (const struct token *at = body; body && at < body + body->partner; at++)
        if (token_is_word(at) && token_is(at + 1, "(") && token_is(at + 2, "sizeof"))
            g_ptr_array_add(callees, (void *)at->text);
}

static bool read_allocation(const struct level *level, const struct token *at, struct source_call *call)
{
    /* Uses only the function's outermost scope, because the other call may be in a different block. */
    struct name_scope scope = level->scope;
    scope.end = scope.function + 1;
    return token_is(at, "new") ? source_read_new(&scope, at, call) : source_read_call(&scope, at, call);
}

static bool could_be_confused(const struct call_site *site, struct size_expression other)
{
    struct type *own = site->source_size.type;
    return !own || !other.type ||
           (!type_equals(own, other.type) &&
            (own->size == other.type->size || site->size.is_joined || site->arguments[0].is_joined ||
             site->arguments[1].is_joined || other.shape != SHAPE_SINGLE || site->source_size.shape != SHAPE_SINGLE));
}

/* gcc does not mark merged calls, so this looks for an allocation that is in the source but has no instruction. */
static bool has_merged_call(struct call_site *site, struct routine *routine, struct level *level, GPtrArray *callees)
{
    const struct token *body = body_of(level);
    for (const struct token *at = body; body && at < body + body->partner; at++) {
        struct source_call other, inner;
        const struct token *allocation = allocates(at, callees) ? at : allocation_in_helper(level, at, callees);
        if (!allocation || at == level->call.name || !read_allocation(level, at, &other))
            continue;
        bool is_same_helper = at->text == level->call.name->text && !other.size.shape && !level->call.size.shape &&
                              level->scope.end < site->scopes->len;
        if (!other.size.shape && read_allocation(level, allocation, &inner))
            other.size = inner.size;
        if (!is_same_helper && could_be_confused(site, other.size) && !has_own_code(site, routine, level, &other))
            return true;
    }
    return false;
}

static bool has_evidence_for(struct call_site *site, struct type *type)
{
    EACH_EVIDENCE (item, site->uses.evidence)
        if (item->offset == 0 && item->type && type_starts_with(type, item->type) && item->type->kind == type->kind)
            return true;
    return false;
}

static bool asks_for(const struct call_site *site, uint64_t size)
{
    bool is_found = value_equals(site->size, value_constant((int64_t)size));
    for (int i = 0; i < ARGUMENT_COUNT && !site->allocator; i++)
        is_found |= value_equals(site->arguments[i], value_constant((int64_t)size));
    return is_found;
}

static void add_level_evidence(struct call_site *site, struct level *level)
{
    const struct source_call *call = &level->call;
    GArray *items = site->uses.evidence;
    struct type_evidence item = {.owner = level->function};
    site->hints.is_in_bytes = level->is_direct_call && call->hints.is_in_bytes;
    site->hints.is_product |= level->is_direct_call && call->hints.is_product;
    site->hints.is_mixed |= level->is_direct_call && call->hints.is_mixed;
    if (level->is_direct_call && call->destination == DESTINATION_PLACE) {
        g_autoptr(GString) place = g_string_new("");
        for (const struct token *at = call->place_first; at < call->place_end; at++)
            g_string_append(place, at->text);
        site->uses.is_in_member |= strstr(place->str, "->") || strchr(place->str, '.');
        item.type = type_pointee(call->place);
        evidence_add(items, item, "assignment to", place->str);
    }
    if (level->is_direct_call && call->destination == DESTINATION_CALLER) {
        struct type_evidence returned = {
            type_pointee(type_without_reference(type_of(site->program->catalog, &level->function))),
            .owner = level->function, .kind = EVIDENCE_RETURN};
        evidence_add(items, returned, "return type", NULL);
    }
    if (level->is_direct_call && (item.type = call->cast))
        evidence_add(items, item, "cast", NULL);
    /* A macro may contain allocations other than the one that its arguments describe. */
    item.type = type_defined(call->size.type);
    bool is_exact =
        type_is(item.type, TYPE_RECORD) && call->size.shape == SHAPE_SINGLE && asks_for(site, item.type->size);
    bool is_reliable = level->is_direct_call && call->destination != DESTINATION_UNKNOWN_PLACE;
    if (!item.type && level->is_direct_call)
        site->source_size = (struct size_expression){call->size.shape, NULL, is_reliable ? call->size.name : NULL};
    if (!item.type || !(is_reliable || has_evidence_for(site, item.type) || (is_exact && !level->is_direct_call)))
        return;
    item.kind = level->is_new ? EVIDENCE_NEW : EVIDENCE_SIZEOF;
    evidence_add(items, item, level->is_new ? "new-expression" : "sizeof", NULL);
    site->source_size = (struct size_expression){call->size.shape, item.type, NULL};
}

/* Whether an inlined function is a wrapper: it returns the block and does not change the requested size. */
static bool returns_block(struct call_site *site, struct level *level)
{
    struct type *result = type_of(site->program->catalog, &level->function);
    const struct source_call *call = &level->call;
    if (!type_is(result, TYPE_POINTER) || call->has_sum || call->size.shape)
        return false;
    const struct token *body =
        call->destination == DESTINATION_PLACE && call->place_end - call->place_first == 1 ? body_of(level) : NULL;
    for (const struct token *at = call->last; body && at < body + body->partner; at++)
        if (token_is(at, "return") && at[1].text == call->place_first->text && token_is(at + 2, ";"))
            return true;
    return call->destination == DESTINATION_CALLER;
}

void source_add_evidence(struct call_site *site, struct routine *routine)
{
    struct position position = position_of_code(site, site->address);
    const char *callee = demangle_symbol(site->callee.symbol);
    struct level level = {.scope = {site->program->catalog, site->scopes, 0, site->scopes->len}};
    g_autoptr(GPtrArray) callees = g_ptr_array_new();
    bool may_be_merged = merging_may_be_unmarked(site) && !library_allocated_type(site);
    bool is_about_block = true;
    site->is_source_checked = true;
    while ((is_about_block || may_be_merged) && !site->is_merged &&
           scopes_function(site->scopes, level.scope.end, &level.scope.function)) {
        level.function = g_array_index(site->scopes, Dwarf_Die, level.scope.function);
        bool is_read = read_level(site, position, callee, &level);
        site->is_redirected |= is_read && !level.is_direct_call && site->callee.address &&
                               level.scope.end == site->scopes->len &&
                               g_hash_table_contains(level.file->bodies, level.call.name->text);
        if (is_read && is_about_block)
            add_level_evidence(site, &level);
        if (is_read)
            add_callees(&level, callees);
        site->is_merged = is_read && may_be_merged && has_merged_call(site, routine, &level, callees);
        site->is_redirected |= site->is_merged;
        site->is_source_checked &= is_read;
        is_about_block = is_about_block && is_read && returns_block(site, &level);
        position = position_of_inlined(site, &level.function);
        callee = die_name(&level.function);
        level.scope.end = level.scope.function;
    }
}
