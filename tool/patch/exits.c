#include "tool/patch/exits.h"

#include "tool/patch/assembler.h"
#include "tool/patch/functions.h"

const struct instruction *function_entry(const struct part *function)
{
    return function->first + (function->first->form.kind == INSTRUCTION_END_BRANCH);
}

bool function_holds(const struct part *function, uint64_t address)
{
    EACH_PART_OF (part, function)
        if (address >= part->start && address < part->end)
            return true;
    return false;
}

/* Compilers dispatch a switch in one of three ways. */
static bool is_switch(const struct code_map *map, const struct part *part, const struct instruction *jump)
{
    const struct code_file *file = map->file;
    const uint8_t no_track = 0x3e;
    if (!part->owner->has_table)
        return false;
    if (file->is_fixed && jump->form.constants_at[0]) {
        int64_t table = code_file_number(file, jump->address + jump->form.constants_at[0], 4);
        uint64_t first = (uint64_t)code_file_number(file, (uint64_t)table - file->base, 8) - file->base;
        return first != part->owner->start && function_holds(part->owner, first);
    }
    return file->bytes[jump->address] == no_track ||
           (jump > part->first && jump[-1].form.kind == INSTRUCTION_ARITHMETIC && !jump->form.may_fault);
}

static enum exit_kind indirect_exit_kind(const struct code_map *map, const struct part *part,
                                         const struct instruction *jump)
{
    if (!code_map_is_frameless(map, part, jump->address) || is_switch(map, part, jump))
        return EXIT_NONE;
    if (!assembler_can_load_target(map->file->bytes + jump->address))
        return EXIT_ODD;
    if (!part->owner->has_labels)
        return EXIT_TAIL_CALL;
    /* The library knows of two parts. */
    return part->owner->next && part->owner->next->next ? EXIT_ODD : EXIT_POSSIBLE_TAIL_CALL;
}

enum exit_kind exit_kind_of(const struct code_map *map, const struct part *part, const struct instruction *at)
{
    const struct part *function = part->owner;
    enum instruction_kind kind = at->form.kind;
    if (kind == INSTRUCTION_INDIRECT_JUMP)
        return indirect_exit_kind(map, part, at);
    if (kind == INSTRUCTION_RETURN)
        return code_map_is_frameless(map, part, at->address) ? EXIT_RETURN : EXIT_ODD;
    if (!instruction_is_branch(at) && kind != INSTRUCTION_ODD_BRANCH)
        return EXIT_NONE;
    if (at->target == function->start || at->target == function_entry(function)->address)
        return EXIT_LOOP;
    /* A jump to just past the end is one that the compiler knows is never taken. */
    if (function_holds(function, at->target) || (at->target == part->end && !code_map_part_at(map, at->target)))
        return EXIT_NONE;
    return code_map_is_frameless(map, part, at->address) ? EXIT_TAIL_CALL : EXIT_ODD;
}

static bool calls_enter_hook(const struct code_file *file, const struct instruction *at)
{
    uint32_t slot = at->form.kind == INSTRUCTION_CALL            ? code_file_stub_slot(file, at->target)
                    : at->form.kind == INSTRUCTION_INDIRECT_CALL ? at->target
                                                                 : 0;
    return slot &&
           g_strcmp0(g_hash_table_lookup(file->imports, GUINT_TO_POINTER(slot)), "__cyg_profile_func_enter") == 0;
}

enum refusal function_refusal(const struct code_map *map, const struct part *function)
{
    EACH_INSTRUCTION (at, function)
        if (calls_enter_hook(map->file, at))
            return REFUSAL_INSTRUMENTED;
    if (function->refusal)
        return function->refusal;
    const struct instruction *entry = function_entry(function);
    if (entry == function->after || (entry != function->first && (map->marks[entry->address] & MARK_PINNED)))
        return REFUSAL_SHORT_ENTRY;
    EACH_PART_OF (part, function)
        if (part_runs_on(part) && code_map_is_frameless(map, part, part->end - 1))
            return REFUSAL_RUNS_ON;
    return REFUSAL_NONE;
}
