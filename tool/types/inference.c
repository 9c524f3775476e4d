#include "tool/types/inference.h"

#include <string.h>

#include "tool/symbols/symbol_table.h"
#include "tool/types/aliases.h"
#include "tool/types/library.h"
#include "tool/types/merging.h"

enum { MAX_TAIL_CALLS = 4 };

struct inquest {
    struct testimony testimony;
    struct inferred_type inferred;
    struct type *type; /* that the verdict is of; or NULL */
    GPtrArray *sites;  /* whose claims are in the testimony */
    bool is_bytes;     /* the verdict stands unless a caller casts them, as it would an old wrapper's char * */
    bool needs_caller; /* the verdict stands unless the caller meant to call another function */
    bool is_closed;
};

static struct call_site *site_at(struct stack_reader *reader, unsigned depth)
{
    struct stack_frame frame = reader->frame_at(reader, depth);
    return frame.program ? call_site_at(frame.program, frame.return_address - 1) : NULL;
}

/* The public function may have left by a tail call, and then only its caller's code still names it. */
static bool is_text_from_libc(struct stack_reader *reader, struct inferred_type *inferred)
{
    for (unsigned depth = 0; depth + 1 < MAX_INFERENCE_DEPTH; depth++) {
        struct stack_frame frame = reader->frame_at(reader, depth);
        struct symbol_extent symbol;
        if (!frame.program)
            return false;
        if (!frame.is_in_libc)
            return library_makes_text(site_at(reader, depth)->callee.symbol, inferred);
        if (symbol_table_extent(frame.program->parts.symbols, frame.return_address - 1, &symbol) &&
            library_makes_text(symbol.name, inferred))
            return true;
    }
    return false;
}

static bool leads_to(const struct call_site *site, const struct call_site *inner)
{
    if (!inner)
        return site->allocator != ALLOCATOR_NONE;
    if (site->program == inner->program && site->callee.address)
        return site->callee.address == inner->entry;
    return strcmp(site->callee.symbol, inner->symbol) == 0;
}

/* Functions that left by a tail call have no frame. Finds them, innermost first, if there is only one way.
 * Returns how many ways there may be. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_TAIL_CALLS */
static int find_tail_calls(struct call_site *site, const struct call_site *inner, GPtrArray *path, int depth)
{
    if (leads_to(site, inner))
        return 1;
    struct program *program = site->callee.address || !inner ? site->program : inner->program;
    uint64_t entry = site->callee.address || !site->callee.symbol[0] ? site->callee.address
                                                                     : program_address_of(program, site->callee.symbol);
    if (!entry || depth == MAX_TAIL_CALLS)
        return 0;
    g_autoptr(GPtrArray) jumps = call_site_tail_calls(program, entry);
    int ways = 0;
    for (guint i = 0; i < jumps->len && ways < 2; i++) {
        struct call_site *jump = jumps->pdata[i];
        int found = find_tail_calls(jump, inner, path, depth + 1);
        /* An indirect jump may be the way in, if it is the only one. */
        if (!found && !jump->callee.address && !jump->callee.symbol[0])
            found = jumps->len == 1 ? 1 : 2;
        if (found == 1)
            g_ptr_array_add(path, jump);
        ways += found;
    }
    return ways;
}

static void note_size(struct testimony *testimony, const struct call_site *site, bool is_direct)
{
    if (site->allocator) {
        *testimony = (struct testimony){testimony->claims, .allocator = site->allocator, .size = site->size};
    } else if (!testimony->site) {
        testimony->size = UNKNOWN_VALUE;
        testimony->is_size_hidden = true;
    } else if (!testimony->is_size_hidden) {
        testimony->is_size_own |= !testimony->size.arguments;
        testimony->size = value_substitute(testimony->size, is_direct ? site->arguments : NULL);
    }
}

static bool has_rival(const struct inquest *inquest, struct type *type)
{
    for (guint i = 0; i < inquest->sites->len; i++)
        if (merging_has_rival(inquest->sites->pdata[i], type, inquest->testimony.size))
            return true;
    return false;
}

static struct inferred_type judge_allocator(struct call_site *site, struct type *type)
{
    bool is_counted = type->size > 1 || (type->size == 1 && !type_is_byte(type));
    struct inferred_type inferred = {type_name(type),
                                     intern("std::allocator"),
                                     is_counted ? SHAPE_ARRAY : SHAPE_UNCOUNTED,
                                     MAX(type->size, 1),
                                     0,
                                     0};
    if (is_counted && value_equals(site->size, value_constant((int64_t)type->size)))
        inferred.shape = SHAPE_SINGLE;
    return site->is_merged || !inferred.name[0] || merging_has_rival(site, type, site->size) ? (struct inferred_type){0}
                                                                                             : inferred;
}

static bool takes_for_object(struct call_site *site)
{
    EACH_EVIDENCE (claim, site->fate.claims)
        if (claim->type && !type_is_byte(claim->type) && claim->offset == 0 && claim->kind != CLAIM_ARGUMENT &&
            !claim->is_late)
            return true;
    return false;
}

/* gcc may send the callers of one function to an equal one. With no typed variable, DWARF does not tell them apart. */
static bool may_be_folded_unseen(struct call_site *site)
{
    if (site->scopes->len == 0 || !merging_leaves_no_mark(site))
        return false;
    Dwarf_Die origin = die_origin(&g_array_index(site->scopes, Dwarf_Die, 0));
    EACH_CHILD (die, &origin)
        if (die_is_variable(&die) && type_pointee(type_of(site->program->catalog, &die)))
            return false;
    return site->text.shape != SHAPE_UNKNOWN;
}

static void hear(struct inquest *inquest, struct call_site *site, bool is_direct)
{
    struct testimony *testimony = &inquest->testimony;
    inquest->is_closed = true;
    call_site_follow(site);
    if (inquest->needs_caller) {
        inquest->inferred = site->is_redirected ? (struct inferred_type){0} : inquest->inferred;
        return;
    }
    struct type *allocated = library_allocated_type(site);
    if (allocated) {
        inquest->inferred = judge_allocator(site, inquest->type = allocated);
        return;
    }
    if (library_makes_text(site->symbol, &inquest->inferred))
        return;
    if (inquest->is_bytes && !takes_for_object(site)) {
        inquest->is_closed = !site->fate.is_returned;
        return;
    }
    note_size(testimony, site, is_direct);
    testimony->site = site;
    testimony->stores_count |= site->fate.stores_count;
    guint earlier = testimony->claims->len;
    if (!site->is_merged)
        g_array_append_vals(testimony->claims, site->fate.claims->data, site->fate.claims->len);
    if (testimony->claims->len > earlier)
        g_ptr_array_add(inquest->sites, site);
    inquest->inferred = inferred_type_from(testimony, &inquest->type);
    if (inquest->inferred.name && has_rival(inquest, inquest->type)) {
        inquest->inferred = (struct inferred_type){0};
        g_array_set_size(testimony->claims, 0);
        g_ptr_array_set_size(inquest->sites, 0);
    }
    /* Where the caller gave the size, it may know better what the block is for. */
    bool is_open =
        !inquest->inferred.name ||
        (testimony->is_size_hidden && inquest->inferred.shape == SHAPE_SINGLE && !site->text.type) ||
        (testimony->size.arguments && (testimony->size.stride == 1 || inquest->inferred.shape != SHAPE_ARRAY));
    inquest->is_bytes = !is_open && type_is_byte(inquest->type);
    inquest->is_closed = !(is_open || inquest->is_bytes) || !(site->fate.is_returned || allocator_named(site->symbol));
    inquest->needs_caller = inquest->is_closed && inquest->inferred.name && may_be_folded_unseen(site);
    inquest->is_closed &= !inquest->needs_caller;
}

struct inferred_type infer_type(struct stack_reader *reader)
{
    g_autoptr(GArray) claims = g_array_new(FALSE, FALSE, sizeof(struct claim));
    g_autoptr(GPtrArray) sites = g_ptr_array_new();
    struct inquest inquest = {.testimony = {.claims = claims}, .sites = sites};
    if (is_text_from_libc(reader, &inquest.inferred))
        return inquest.inferred;
    struct call_site *inner = NULL;
    for (unsigned depth = 0; depth < MAX_INFERENCE_DEPTH && !inquest.is_closed; depth++) {
        struct call_site *site = site_at(reader, depth);
        if (!site)
            break;
        g_autoptr(GPtrArray) path = g_ptr_array_new();
        int ways = find_tail_calls(site, inner, path, 0);
        if (ways != 1)
            g_ptr_array_set_size(path, 0);
        g_ptr_array_add(path, site);
        for (guint i = 0; i < path->len && !inquest.is_closed; i++) {
            struct call_site *step = path->pdata[i];
            hear(&inquest, step, ways == 1 || (ways == 0 && !step->callee.address && !step->callee.symbol[0]));
        }
        inner = site;
    }
    if (inquest.inferred.name)
        library_rename(&inquest.inferred);
    if (inquest.inferred.name && inquest.type)
        inquest.inferred.name = aliases_shorten(inquest.type->catalog, &inquest.type->die, inquest.inferred.name);
    return inquest.inferred;
}
