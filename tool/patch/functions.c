#include "tool/patch/functions.h"

/* What the jumps from other groups to the start of a part say about it. */
struct arrivals {
    struct part *from;
    bool is_from_several, has_conditional;
};

static struct part *group_of(struct part *part)
{
    struct part *root = part;
    while (root->group)
        root = root->group;
    if (root != part)
        part->group = root;
    return root;
}

void functions_connect(struct part *a, struct part *b)
{
    a = group_of(a), b = group_of(b);
    if (a != b)
        b->group = a;
}

bool part_looks_like_function(const struct code_map *map, const struct part *part)
{
    return part->can_be_entered && !part->is_cold && (map->marks[part->start] & (MARK_CALLED | MARK_REFERENCED));
}

bool part_runs_on(const struct part *part)
{
    const struct instruction *last = part->after;
    while (last > part->first && last[-1].form.kind == INSTRUCTION_NOP)
        last--;
    if (last-- == part->first)
        return true;
    return instruction_falls_through(last) && !instruction_is_call(last) && last->form.kind != INSTRUCTION_BREAKPOINT;
}

bool instruction_jumps_to_sum(const struct part *part, const struct instruction *jump)
{
    for (const struct instruction *at = jump; !jump->form.may_fault && at-- > part->first && jump - at <= 3;) {
        if (at->form.kind == INSTRUCTION_ARITHMETIC || (at->form.kind == INSTRUCTION_ADDRESS && !at->target))
            return true;
        if (at->form.kind > INSTRUCTION_NOP)
            break;
    }
    return false;
}

/* The other part that a direct jump leads to, or NULL. */
static struct part *part_reached(const struct code_map *map, const struct part *part, const struct instruction *at)
{
    bool is_jump = instruction_is_branch(at) || at->form.kind == INSTRUCTION_ODD_BRANCH;
    return is_jump && (at->target < part->start || at->target >= part->end) ? code_map_part_at(map, at->target) : NULL;
}

/* A jump stays within a function unless it could be a tail call. */
static void connect_by_jumps(struct code_map *map)
{
    EACH_PART (part, map) {
        EACH_INSTRUCTION (at, part) {
            struct part *reached = part_reached(map, part, at);
            if (reached && (at->target != reached->start || !reached->can_be_entered || reached->is_cold ||
                            (part->rules.start && !code_map_is_frameless(map, part, at->address))))
                functions_connect(part, reached);
        }
    }
}

static void count_arrivals(struct code_map *map, struct arrivals *all)
{
    EACH_PART (part, map) {
        EACH_INSTRUCTION (at, part) {
            struct part *reached = part_reached(map, part, at);
            if (!reached || group_of(reached) == group_of(part))
                continue;
            struct arrivals *arrivals = &all[reached - map->parts];
            arrivals->is_from_several |= arrivals->from && arrivals->from != group_of(part);
            arrivals->has_conditional |= at->form.kind == INSTRUCTION_CONDITIONAL;
            arrivals->from = group_of(part);
        }
    }
}

/* Gives each group's root the entry as its owner. Several entries share their code, and none can be patched. */
static void choose_entries(struct code_map *map, const struct arrivals *arrivals)
{
    EACH_PART (part, map) {
        struct part *root = group_of(part);
        if (!part_looks_like_function(map, part) && !arrivals[part - map->parts].from)
            continue;
        if (root->owner)
            root->owner->refusal = part->refusal = REFUSAL_SHARED_CODE;
        root->owner = part;
    }
    /* Nothing uses these functions. Linkers put cold code first, so the last part is the likeliest entry. */
    for (struct part *part = map->parts + map->part_count; part-- > map->parts;)
        if (!group_of(part)->owner && part->can_be_entered && !part->is_cold)
            group_of(part)->owner = part;
}

static void find_split_functions(struct code_map *map, const struct part *head)
{
    const char *name = head->symbol->name;
    EACH_INSTRUCTION (at, head) {
        bool is_direct = at->form.kind == INSTRUCTION_CALL || instruction_is_branch(at);
        struct part *rest = is_direct && (at->target < head->start || at->target >= head->end)
                                ? code_map_part_at(map, at->target)
                                : NULL;
        if (rest && rest->symbol && strstr(rest->symbol->name, ".part.") &&
            strncmp(rest->symbol->name, name, strcspn(name, ".")) == 0 && rest->symbol->name[strcspn(name, ".")] == '.')
            rest->head = head;
    }
}

void functions_join(struct code_map *map)
{
    if (!map->part_count)
        return;
    connect_by_jumps(map);
    g_autofree struct arrivals *all = g_new0(struct arrivals, map->part_count);
    count_arrivals(map, all);
    /* The cold part of a function that has no frame yet looks like a function, but few tail calls are conditional. */
    EACH_PART (part, map) {
        struct arrivals *arrivals = &all[part - map->parts];
        if (arrivals->has_conditional && !arrivals->is_from_several && !part_looks_like_function(map, part)) {
            functions_connect(arrivals->from, part);
            arrivals->from = NULL;
        }
    }
    choose_entries(map, all);
    EACH_PART (part, map)
        if (part->group)
            part->owner = group_of(part)->owner;
    EACH_PART (part, map) {
        if (part->refusal == REFUSAL_SHARED_CODE)
            part->owner = part;
        struct part *owner = part->owner;
        if (owner == part)
            map->marks[part->start] |= MARK_PINNED;
        if (owner == part && part->symbol && !strstr(part->symbol->name, ".part."))
            find_split_functions(map, part);
        if (!owner || owner == part)
            continue;
        part->next = owner->next;
        owner->next = part;
        owner->refusal = owner->refusal ? owner->refusal : part->refusal;
        owner->has_labels |= part->has_labels;
        owner->has_table |= part->has_table;
    }
}
