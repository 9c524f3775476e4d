#include "tool/patch/moves.h"

#include "backtrace/linux/cfi.h"
#include "tool/patch/exits.h"
#include "tool/patch/functions.h"

enum { MAX_DEPTH = 2, MAX_NEIGHBOURS = 5, MAX_BRANCHES = 64 };

struct change {
    uint32_t address;
    uint16_t marks;
};

struct checkpoint {
    guint changes, detours;
    unsigned tangles;
};

/* A way to make room, in the order in which they are tried. */
static const struct tactic {
    unsigned size;       /* of the jump. None is needed where only moved branches lead */
    bool moves_branches; /* the bytes may hold a branch's target, if that branch moves too */
    bool moves_call;     /* the last instruction may be a call, whose copy then sets the same return address */
} tactics[] = {
    {JUMP_SIZE, false, false},      {JUMP_SIZE, true, false}, {0, true, false},        {SHORT_JUMP_SIZE, false, false},
    {SHORT_JUMP_SIZE, true, false}, {JUMP_SIZE, false, true}, {JUMP_SIZE, true, true},
};

static bool move(struct moves *moves, const struct part *part, const struct instruction *at, unsigned depth);

static bool has(const struct moves *moves, uint32_t address, unsigned marks)
{
    return moves->map->marks[address] & marks;
}

static void set(struct moves *moves, uint32_t address, uint32_t size, enum mark mark)
{
    for (uint32_t end = address + size; address < end; address++) {
        g_array_append_vals(moves->changes, &(struct change){address, moves->map->marks[address]}, 1);
        moves->map->marks[address] |= (uint16_t)mark;
    }
}

static void mark_moved(struct moves *moves, const struct instruction *at, enum mark how)
{
    set(moves, at->address, 1, how);
    set(moves, at->address, at->form.length, MARK_SPARE);
}

static struct checkpoint checkpoint(const struct moves *moves)
{
    return (struct checkpoint){moves->changes->len, moves->detours->len, moves->tangles};
}

static bool roll_back(struct moves *moves, struct checkpoint to)
{
    for (guint i = moves->changes->len; i-- > to.changes;) {
        struct change change = g_array_index(moves->changes, struct change, i);
        moves->map->marks[change.address] = change.marks;
    }
    g_array_set_size(moves->changes, to.changes);
    g_array_set_size(moves->detours, to.detours);
    moves->tangles = to.tangles;
    return false;
}

static bool can_move(const struct moves *moves, const struct instruction *at, bool allows_call)
{
    bool is_movable = at->form.kind < INSTRUCTION_TRAP || (allows_call && instruction_is_call(at) && at->target);
    /* With -fnon-call-exceptions, a fault needs the landing pad that its address has. */
    if (!is_movable || has(moves, at->address, MARK_SPARE | MARK_PADDING) ||
        (at->form.may_fault && !instruction_is_call(at) && has(moves, at->address, MARK_IN_TRY)))
        return false;
    /* Some code jumps over a lock prefix. */
    for (uint32_t address = at->address + 1; address < instruction_end(at); address++)
        if (has(moves, address, MARK_BRANCHED | MARK_CALLED))
            return false;
    return true;
}

/* A branch may need room too, so this recurses, at most MAX_DEPTH deep.
 * NOLINTNEXTLINE(misc-no-recursion) */
static bool move_branches_to(struct moves *moves, uint32_t target, unsigned depth)
{
    unsigned count = 0;
    moves->tangles++;
    EACH_PART_OF (part, moves->function)
        EACH_INSTRUCTION (at, part)
            if (at->target == target && instruction_is_branch(at) &&
                (++count > MAX_BRANCHES || !move(moves, part, at, depth + 1)))
                return false;
    return count > 0;
}

static bool is_free(const struct moves *moves, uint32_t address, uint32_t size, unsigned kinds)
{
    for (uint32_t end = address + size; address < end; address++)
        if (!has(moves, address, kinds) || has(moves, address, MARK_TAKEN))
            return false;
    return true;
}

/* Moves the instructions from `first` to `last`, and as many more as free `size` bytes. Returns the end of those. */
static const struct instruction *move_run(struct moves *moves, const struct part *part, const struct instruction *first,
                                          const struct instruction *last, struct tactic tactic)
{
    const uint32_t end = first->address + tactic.size;
    const struct instruction *at = first;
    for (uint32_t address = first->address; at <= last || address < end; address = instruction_end(at++)) {
        if (at > first && has(moves, address, MARK_PADDING)) {
            if (address < end && !is_free(moves, address, MIN(end, instruction_end(at)) - address, MARK_PADDING))
                return NULL;
            continue;
        }
        unsigned obstacles = at == first ? 0 : tactic.moves_branches ? MARK_PINNED : MARK_PINNED | MARK_BRANCHED;
        if (at >= part->after || (part->owner != moves->function && at->form.kind > INSTRUCTION_NOP) ||
            !can_move(moves, at, tactic.moves_call && moves->may_move_calls) || has(moves, address, obstacles))
            return NULL;
        mark_moved(moves, at, part->owner == moves->function ? MARK_MOVED : MARK_LENT);
    }
    set(moves, first->address, tactic.size, MARK_TAKEN);
    return at;
}

/* An unwinder that knows nothing of islands must find the right rule there, or none. */
static bool suits_island(const struct moves *moves, const struct part *part, uint32_t from, uint32_t island)
{
    const struct part *host = code_map_part_at(moves->map, island);
    uintptr_t start = moves->map->file->object.start;
    struct cfi_row wanted, found;
    return !host || !host->rules.start ||
           (cfi_row_at(&part->rules, start + from, &wanted) && cfi_row_at(&host->rules, start + island, &found) &&
            wanted.cfa.base == found.cfa.base && wanted.cfa.offset == found.cfa.offset && !found.cfa.is_loaded &&
            wanted.pc.base == found.pc.base);
}

static bool is_in_reach(uint32_t from, uint32_t island)
{
    int64_t distance = (int64_t)island - (from + SHORT_JUMP_SIZE);
    return distance >= INT8_MIN && distance <= INT8_MAX;
}

static bool is_entered_only_by_branches(const struct moves *moves, const struct part *part,
                                        const struct instruction *at)
{
    return !has(moves, at->address, MARK_PINNED) && at != function_entry(moves->function) &&
           (at == part->first || !instruction_falls_through(at - 1) ||
            has(moves, at[-1].address, MARK_MOVED | MARK_PADDING));
}

static bool follows_moved(const struct moves *moves, const struct part *part, const struct instruction *at)
{
    return is_entered_only_by_branches(moves, part, at) && !has(moves, at->address, MARK_BRANCHED);
}

/* From the end of each stretch of padding, since the return before it may need its start. */
static uint32_t find_free_bytes(const struct moves *moves, const struct part *part, uint32_t from, unsigned kinds)
{
    for (uint32_t island = from + SHORT_JUMP_SIZE + INT8_MAX; island > 0 && is_in_reach(from, island); island--)
        if (is_free(moves, island, JUMP_SIZE, kinds) && suits_island(moves, part, from, island) &&
            (kinds == MARK_PADDING ||
             (function_holds(moves->function, island) && function_holds(moves->function, island + JUMP_SIZE - 1))))
            return island;
    return 0;
}

/* Frees five bytes of `host`, by moving ten, or five that follow moved ones. */
static uint32_t free_bytes(struct moves *moves, const struct part *part, uint32_t from, const struct part *host,
                           bool moves_call)
{
    EACH_INSTRUCTION (at, host) {
        bool needs_jump = host->owner != moves->function || !follows_moved(moves, host, at);
        uint32_t island = at->address + (needs_jump ? JUMP_SIZE : 0);
        if (!is_in_reach(from, island))
            continue;
        struct checkpoint before = checkpoint(moves);
        const struct instruction *after =
            move_run(moves, host, at, at, (struct tactic){island + JUMP_SIZE - at->address, false, moves_call});
        if (after && suits_island(moves, part, from, island)) {
            if (needs_jump)
                g_array_append_vals(moves->detours, &(struct detour){host, at, after, 0}, 1);
            return island;
        }
        roll_back(moves, before);
    }
    return 0;
}

static bool can_lend(const struct moves *moves, const struct part *host)
{
    return host->owner == moves->function || (moves->may_borrow && host->owner && !host->owner->refusal);
}

/* Code that is not optimised for speed has no padding, so room is then made by moving more of it. */
static uint32_t place_island(struct moves *moves, const struct part *part, uint32_t from)
{
    const struct part *first = part, *after = moves->map->parts + moves->map->part_count;
    uint32_t island = find_free_bytes(moves, part, from, MARK_PADDING);
    if (island)
        return island;
    moves->tangles++;
    if ((island = find_free_bytes(moves, part, from, MARK_PADDING | MARK_SPARE)) ||
        (island = free_bytes(moves, part, from, part, false)) || (island = free_bytes(moves, part, from, part, true)))
        return island;
    while (first > moves->map->parts && is_in_reach(from, first[-1].end))
        first--;
    for (const struct part *host = first; !island && host < after && (host < part || is_in_reach(from, host->start));
         host++)
        island = host != part && can_lend(moves, host) ? free_bytes(moves, part, from, host, false) : 0;
    return island;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool try_tactic(struct moves *moves, const struct part *part, const struct instruction *first,
                       const struct instruction *last, struct tactic tactic, unsigned depth)
{
    if (!tactic.size && !is_entered_only_by_branches(moves, part, first))
        return false;
    struct checkpoint before = checkpoint(moves);
    const struct instruction *after = move_run(moves, part, first, last, tactic);
    if (!after)
        return roll_back(moves, before);
    struct detour detour = {part, first, after, 0};
    if (tactic.size == SHORT_JUMP_SIZE) {
        if (!(detour.island = place_island(moves, part, first->address)))
            return roll_back(moves, before);
        set(moves, detour.island, JUMP_SIZE, MARK_TAKEN);
    }
    if (tactic.size)
        g_array_append_val(moves->detours, detour);
    for (const struct instruction *at = first + (tactic.size > 0); at < after; at++)
        if (has(moves, at->address, MARK_BRANCHED) && !move_branches_to(moves, at->address, depth))
            return roll_back(moves, before);
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool move(struct moves *moves, const struct part *part, const struct instruction *at, unsigned depth)
{
    if (has(moves, at->address, MARK_MOVED))
        return true;
    if (!can_move(moves, at, moves->may_move_calls))
        return false;
    if (follows_moved(moves, part, at)) {
        mark_moved(moves, at, MARK_MOVED);
        return true;
    }
    for (const struct tactic *tactic = tactics; tactic < tactics + G_N_ELEMENTS(tactics); tactic++)
        for (const struct instruction *first = at; first >= part->first && at - first <= MAX_NEIGHBOURS; first--)
            if ((depth < MAX_DEPTH || !tactic->moves_branches) && try_tactic(moves, part, first, at, *tactic, depth))
                return true;
    return false;
}

static enum refusal move_exits(struct moves *moves, bool includes_entry)
{
    EACH_PART_OF (part, moves->function) {
        EACH_INSTRUCTION (at, part) {
            enum exit_kind kind = exit_kind_of(moves->map, part, at);
            if (kind == EXIT_ODD)
                return REFUSAL_ODD_EXIT;
            if (kind != EXIT_NONE && (kind != EXIT_LOOP || includes_entry) && !move(moves, part, at, 0))
                return kind == EXIT_LOOP ? REFUSAL_SHORT_LOOP : REFUSAL_SHORT_EXIT;
        }
    }
    return REFUSAL_NONE;
}

enum refusal moves_choose(struct moves *moves, const struct part *function, bool includes_entry)
{
    moves->function = function;
    moves->tangles = 0;
    g_array_set_size(moves->changes, 0);
    g_array_set_size(moves->detours, 0);
    enum refusal refusal = includes_entry && !move(moves, function, function_entry(function), 0)
                               ? REFUSAL_SHORT_ENTRY
                               : move_exits(moves, includes_entry);
    if (refusal)
        roll_back(moves, (struct checkpoint){0});
    return refusal;
}

void moves_init(struct moves *moves, struct code_map *map, bool may_move_calls)
{
    *moves = (struct moves){.map = map,
                            .may_move_calls = may_move_calls,
                            .detours = g_array_new(FALSE, FALSE, sizeof(struct detour)),
                            .changes = g_array_new(FALSE, FALSE, sizeof(struct change))};
}

void moves_clear(struct moves *moves)
{
    g_array_unref(moves->detours);
    g_array_unref(moves->changes);
}
