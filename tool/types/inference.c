#include "tool/types/inference.h"

#include <string.h>

#include "tool/symbols/symbol_table.h"
#include "tool/types/aliases.h"
#include "tool/types/inference_state.h"
#include "tool/types/library.h"
#include "tool/types/merging.h"
#include "tool/types/prefix.h"
#include "tool/types/rust.h"

enum { MAX_TAIL_CALLS = 4 };

/* If the public libc function made a tail call, it has no frame, and only the call instruction in its caller names
 * it. */
static bool is_string_from_libc(struct stack_reader *reader, struct inferred_type *inferred)
{
    for (unsigned depth = 0; depth + 1 < MAX_INFERENCE_DEPTH; depth++) {
        struct stack_frame frame = reader->frame_at(reader, depth);
        struct symbol_extent symbol;
        if (!frame.program)
            return false;
        if (!frame.is_in_libc)
            return library_allocates_string(frame.program, stack_site_at(reader, depth)->callee.symbol, inferred);
        if (symbol_table_extent(frame.program->parts.symbols, frame.return_address - 1, &symbol) &&
            library_allocates_string(frame.program, symbol.name, inferred))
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

/* A function that made a tail call has no frame. Returns the number of possible tail-call paths from `site` to `inner`.
 * If there is exactly one, `path` gets its calls, innermost first. */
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
    int path_count = 0;
    for (guint i = 0; i < jumps->len && path_count < 2; i++) {
        struct call_site *jump = jumps->pdata[i];
        int found = find_tail_calls(jump, inner, path, depth + 1);
        /* An indirect jump may lead anywhere, so it is accepted only if it is the function's sole tail call. */
        if (!found && !jump->callee.address && !jump->callee.symbol[0])
            found = jumps->len == 1 ? 1 : 2;
        if (found == 1)
            g_ptr_array_add(path, jump);
        path_count += found;
    }
    return path_count;
}

static void note_size(struct stack_evidence *evidence, const struct call_site *site, bool is_direct)
{
    if (site->allocator) {
        *evidence = (struct stack_evidence){evidence->items, .allocator = site->allocator, .size = site->size};
    } else if (!evidence->site) {
        evidence->size = site->size;
        evidence->is_size_hidden = !site->has_size;
    } else if (!evidence->is_size_hidden) {
        bool is_passed_on = evidence->size.arguments && evidence->size.stride == 1 && evidence->size.offset == 0;
        EACH_EVIDENCE (item, evidence->items)
            item->is_from_wrapper |= is_passed_on;
        evidence->is_size_from_callee |= !evidence->size.arguments;
        evidence->size = value_substitute(evidence->size, is_direct ? site->arguments : NULL);
    }
    evidence->start = value_substitute(evidence->start, is_direct ? site->arguments : NULL);
}

static bool is_ambiguous(const struct inference *inference, struct type *type)
{
    for (guint i = 0; i < inference->sites->len; i++)
        if (merging_is_ambiguous(inference->sites->pdata[i], type, inference->evidence.size))
            return true;
    return false;
}

static struct inferred_type infer_from_std_allocator(struct call_site *site, struct type *type)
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
    return site->is_merged || !inferred.name[0] || merging_is_ambiguous(site, type, site->size)
               ? (struct inferred_type){0}
               : inferred;
}

static bool uses_block_as_object(struct call_site *site)
{
    EACH_EVIDENCE (item, site->uses.evidence)
        if (item->type && !type_is_byte(item->type) && item->offset >= 0 && item->kind != EVIDENCE_ARGUMENT &&
            !item->is_conditional)
            return true;
    return false;
}

/* gcc may redirect a function's callers to an identical function. Without a typed pointer variable, DWARF cannot tell
 * the two apart. */
static bool may_be_folded_undetectably(struct call_site *site)
{
    if (site->scopes->len == 0 || !merging_may_be_unmarked(site))
        return false;
    Dwarf_Die origin = die_origin(&g_array_index(site->scopes, Dwarf_Die, 0));
    EACH_CHILD (die, &origin)
        if (die_is_variable(&die) && type_pointee(type_of(site->program->catalog, &die)))
            return false;
    return site->source_size.shape != SHAPE_UNKNOWN;
}

static void examine_call(struct inference *inference, struct call_site *site, bool is_direct)
{
    struct stack_evidence *evidence = &inference->evidence;
    inference->is_done = true;
    call_site_follow(site);
    if (inference->needs_caller) {
        inference->inferred = site->is_redirected ? (struct inferred_type){0} : inference->inferred;
        return;
    }
    struct type *allocated = library_allocated_type(site);
    if (allocated) {
        inference->inferred = infer_from_std_allocator(site, inference->type = allocated);
        return;
    }
    if (library_allocates_string(site->program, site->symbol, &inference->inferred))
        return;
    if (inference->is_bytes && !uses_block_as_object(site)) {
        inference->is_done = !site->uses.is_returned;
        return;
    }
    note_size(evidence, site, is_direct);
    evidence->site = site;
    evidence->stores_count |= site->uses.stores_count;
    evidence->stores_pointer |= site->uses.stores_pointer;
    evidence->is_size_mixed |= site->hints.is_mixed;
    guint earlier = evidence->items->len;
    if (!site->is_merged)
        g_array_append_vals(evidence->items, site->uses.evidence->data, site->uses.evidence->len);
    if (evidence->items->len > earlier && !g_ptr_array_find(inference->sites, site, NULL))
        g_ptr_array_add(inference->sites, site);
    evidence->is_returned = site->uses.is_returned;
    inference->inferred = prefix_infer_type(evidence, &inference->type);
    if ((!inference->inferred.name || type_is_byte(inference->type)) && prefix_skip(evidence))
        inference->inferred = prefix_infer_type(evidence, &inference->type);
    if (inference->inferred.name && is_ambiguous(inference, inference->type)) {
        inference->inferred = (struct inferred_type){0};
        g_array_set_size(evidence->items, 0);
        g_ptr_array_set_size(inference->sites, 0);
    }
    /* If the size came from the caller, the caller may have better evidence for the type. */
    bool needs_more =
        !inference->inferred.name ||
        (evidence->is_size_hidden && inference->inferred.shape == SHAPE_SINGLE && !site->source_size.type) ||
        (evidence->size.arguments && (evidence->size.stride == 1 || inference->inferred.shape != SHAPE_ARRAY));
    inference->is_bytes = !needs_more && type_is_byte(inference->type);
    inference->is_done =
        !(needs_more || inference->is_bytes) || !(evidence->is_returned || allocator_named(site->symbol));
    inference->needs_caller = inference->is_done && inference->inferred.name && may_be_folded_undetectably(site);
    inference->is_done &= !inference->needs_caller;
}

static void examine_frame(struct inference *inference, struct call_site *site)
{
    inference->is_done = site->is_rust;
    if (site->is_rust)
        return;
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    int path_count = find_tail_calls(site, inference->inner, path, 0);
    if (path_count != 1)
        g_ptr_array_set_size(path, 0);
    g_ptr_array_add(path, site);
    for (guint i = 0; i < path->len && !inference->is_done; i++) {
        struct call_site *step = path->pdata[i];
        examine_call(inference, step,
                     path_count == 1 || (path_count == 0 && !step->callee.address && !step->callee.symbol[0]));
    }
    inference->inner = site;
}

static struct inferred_type conclude(struct inference *inference)
{
    if (!inference->result.name && inference->inferred.name) {
        inference->result = inference->inferred;
        library_rename(&inference->result);
        if (inference->result.name && inference->type)
            inference->result.name =
                aliases_shorten(inference->type->catalog, &inference->type->die, inference->result.name);
    }
    return inference->result;
}

struct inferred_type infer_type(struct stack_reader *reader)
{
    struct stack_frame first = reader->frame_at(reader, 0);
    struct inferred_type string = {0};
    if (!first.program)
        return string;
    struct inference *state = inference_start(first.program);
    bool is_new = !inference_next(state, first);
    if ((is_new || first.is_in_libc) && is_string_from_libc(reader, &string))
        return string;
    /* Windows' C library takes its blocks from HeapAlloc, at sizes of its own, such as for a FILE and its lock. */
    if (first.is_in_libc && first.program->parts.is_windows)
        return string;
    if (is_new && (stack_site_at(reader, 0)->is_rust || rust_is_plumbing(stack_site_at(reader, 0))))
        return rust_infer_type(reader);
    for (unsigned depth = 0; depth < MAX_INFERENCE_DEPTH && !state->is_done; depth++) {
        struct stack_frame frame = reader->frame_at(reader, depth);
        if (!frame.program)
            break;
        struct inference *next = inference_next(state, frame);
        if (!next) {
            examine_frame(next = inference_copy(state), stack_site_at(reader, depth));
            next = inference_add_next(first.program, state, frame, next);
        }
        state = next;
    }
    return conclude(state);
}
