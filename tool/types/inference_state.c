#include "tool/types/inference_state.h"

/* Bounds the memory. */
enum { MAX_STATES = 1 << 14 };

static bool values_match(struct value a, struct value b)
{
    return value_equals(a, b) && a.is_product == b.is_product;
}

static bool items_match(const struct type_evidence *a, const struct type_evidence *b)
{
    return a->type == b->type && a->offset == b->offset && a->description == b->description &&
           a->owner.addr == b->owner.addr && a->kind == b->kind && a->is_conditional == b->is_conditional &&
           a->is_reference == b->is_reference && a->is_from_wrapper == b->is_from_wrapper;
}

static bool evidence_matches(const struct stack_evidence *a, const struct stack_evidence *b)
{
    bool matches = a->items->len == b->items->len && a->site == b->site && a->allocator == b->allocator &&
                   values_match(a->size, b->size) && values_match(a->start, b->start) &&
                   a->is_returned == b->is_returned && a->is_size_hidden == b->is_size_hidden &&
                   a->is_size_from_callee == b->is_size_from_callee && a->is_size_mixed == b->is_size_mixed &&
                   a->stores_count == b->stores_count && a->stores_pointer == b->stores_pointer;
    for (guint i = 0; matches && i < a->items->len; i++)
        matches = items_match(&g_array_index(a->items, struct type_evidence, i),
                              &g_array_index(b->items, struct type_evidence, i));
    return matches;
}

static bool results_match(const struct inferred_type *a, const struct inferred_type *b)
{
    return a->name == b->name && a->evidence == b->evidence && a->shape == b->shape && a->unit_size == b->unit_size &&
           a->prefix == b->prefix && a->exact_size == b->exact_size;
}

static gboolean states_match(const void *first, const void *second)
{
    const struct inference *a = first, *b = second;
    bool matches = a->inner == b->inner && a->type == b->type && a->is_bytes == b->is_bytes &&
                   a->needs_caller == b->needs_caller && a->is_done == b->is_done && a->sites->len == b->sites->len &&
                   results_match(&a->inferred, &b->inferred) && evidence_matches(&a->evidence, &b->evidence);
    for (guint i = 0; matches && i < a->sites->len; i++)
        matches = g_ptr_array_find(b->sites, a->sites->pdata[i], NULL);
    return matches;
}

static guint hash_state(const void *pointer)
{
    const struct inference *state = pointer;
    guint hash = g_direct_hash(state->inner) + (guint)state->evidence.size.offset;
    for (guint i = 0; i < state->sites->len; i++)
        hash += g_direct_hash(state->sites->pdata[i]);
    EACH_EVIDENCE (item, state->evidence.items)
        hash = hash * 31 + g_direct_hash(item->description) + item->is_conditional;
    return hash;
}

static void free_state(void *pointer)
{
    struct inference *state = pointer;
    g_array_unref(state->evidence.items);
    g_ptr_array_unref(state->sites);
    g_clear_pointer(&state->others, g_hash_table_unref);
    g_free(state);
}

struct inference *inference_start(struct program *program)
{
    if (program->states && g_hash_table_size(program->states) <= MAX_STATES)
        return program->first_state;
    g_clear_pointer(&program->states, g_hash_table_unref);
    program->states = g_hash_table_new_full(hash_state, states_match, free_state, NULL);
    struct inference *state = program->first_state = g_new0(struct inference, 1);
    state->evidence.items = g_array_new(FALSE, FALSE, sizeof(struct type_evidence));
    state->sites = g_ptr_array_new();
    g_hash_table_add(program->states, state);
    return state;
}

struct inference *inference_copy(const struct inference *state)
{
    struct inference *copy = g_memdup2(state, sizeof *state);
    const GArray *items = state->evidence.items;
    copy->evidence.items =
        g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(struct type_evidence)), items->data, items->len);
    copy->sites = g_ptr_array_new();
    for (guint i = 0; i < state->sites->len; i++)
        g_ptr_array_add(copy->sites, state->sites->pdata[i]);
    copy->result = (struct inferred_type){0};
    copy->first[0] = copy->first[1] = (struct transition){0};
    copy->others = NULL;
    return copy;
}

static guint hash_transition(const void *transition)
{
    return (guint)((const struct transition *)transition)->return_address;
}

static gboolean transitions_match(const void *first, const void *second)
{
    const struct transition *a = first, *b = second;
    return a->return_address == b->return_address && a->program == b->program;
}

struct inference *inference_add_next(struct program *owner, struct inference *state, struct stack_frame frame,
                                     struct inference *next)
{
    struct inference *equal = g_hash_table_lookup(owner->states, next);
    if (equal)
        free_state(next);
    else
        g_hash_table_add(owner->states, equal = next);
    struct transition transition = {frame.program, frame.return_address, equal};
    if (!state->first[1].next) {
        state->first[state->first[0].next != NULL] = transition;
        return equal;
    }
    if (!state->others)
        state->others = g_hash_table_new_full(hash_transition, transitions_match, g_free, NULL);
    g_hash_table_add(state->others, g_memdup2(&transition, sizeof transition));
    return equal;
}

struct inference *inference_next(const struct inference *state, struct stack_frame frame)
{
    struct transition wanted = {frame.program, frame.return_address, NULL};
    const struct transition *found = &state->first[!transitions_match(&state->first[0], &wanted)];
    if (!transitions_match(found, &wanted))
        found = state->others ? g_hash_table_lookup(state->others, &wanted) : NULL;
    return found ? found->next : NULL;
}
