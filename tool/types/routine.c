#include "tool/types/routine.h"

#include "tool/symbols/debug_info.h"
#include "tool/symbols/symbol_table.h"

/* The state of each basic block takes a few KiB, so these limits bound the memory. */
enum { MAX_ROUTINE_BYTES = 512 << 10, MAX_CACHED_INSTRUCTIONS = 50000 };

static void free_routine(void *pointer)
{
    struct routine *routine = pointer;
    if (!routine)
        return;
    for (uint32_t i = 0; i < routine->count; i++) {
        g_slist_free(routine->steps[i].bindings);
        g_free(routine->steps[i].state);
    }
    bindings_free(routine->in_registers);
    bindings_free(routine->in_memory);
    g_free(routine->steps);
    g_free(routine->code);
    g_free(routine);
}

static gboolean is_other_routine(void *address, void *routine, void *kept)
{
    (void)address;
    return routine != kept;
}

/* Keeps the largest function. It is often an interpreter's loop, which is in most stacks and costs most to analyse. */
void routine_trim_cache(struct program *program)
{
    if (program->cached_instructions <= MAX_CACHED_INSTRUCTIONS)
        return;
    struct routine *largest = NULL;
    GHashTableIter each;
    g_hash_table_iter_init(&each, program->routines);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        struct routine *routine = value;
        if (routine && (!largest || routine->count > largest->count))
            largest = routine;
    }
    g_hash_table_foreach_remove(program->routines, is_other_routine, largest);
    program->cached_instructions = 0;
}

uint32_t routine_find(const struct routine *routine, uint64_t address)
{
    for (uint32_t low = 0, high = routine->count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (address < routine->code[middle].address)
            high = middle;
        else if (address - routine->code[middle].address >= routine->code[middle].length)
            low = middle + 1;
        else
            return middle;
    }
    return NO_INSTRUCTION;
}

/* False if the frame base has an unsupported form. */
static bool find_frame_base(struct routine *routine, uint8_t *base)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;
    if (!dwarf_attr(&routine->function, DW_AT_frame_base, &attribute) ||
        dwarf_getlocation(&attribute, &operations, &count) != 0 || count != 1)
        return false;
    *base = operations->atom == DW_OP_call_frame_cfa ? NO_REGISTER : (uint8_t)(operations->atom - DW_OP_reg0);
    return *base == NO_REGISTER || *base < GENERAL_REGISTERS;
}

static void add_piece(struct routine *routine, struct binding binding, const Dwarf_Op *operations, size_t count)
{
    uint8_t atom = count ? operations->atom : 0;
    bool is_value = count == 2 && operations[1].atom == DW_OP_stack_value;
    if (count == 1 && atom >= DW_OP_reg0 && atom < DW_OP_reg0 + GENERAL_REGISTERS) {
        binding.base = (uint8_t)(atom - DW_OP_reg0);
    } else if ((count == 1 || is_value) && atom >= DW_OP_breg0 && atom < DW_OP_breg0 + GENERAL_REGISTERS) {
        binding.base = (uint8_t)(atom - DW_OP_breg0);
        binding.is_in_memory = !is_value;
    } else if (count == 1 && atom == DW_OP_fbreg && find_frame_base(routine, &binding.base)) {
        binding.is_in_memory = true;
    } else {
        return;
    }
    binding.offset = atom >= DW_OP_breg0 ? (int64_t)operations->number : 0;
    if (binding.is_in_memory || binding.size == WORD)
        bindings_add(binding.is_in_memory ? routine->in_memory : routine->in_registers, &binding);
}

static void add_location(struct routine *routine, struct binding binding, const Dwarf_Op *operations, size_t count)
{
    size_t first = 0;
    for (size_t i = 0; i < count; i++) {
        if (operations[i].atom != DW_OP_piece)
            continue;
        binding.size = operations[i].number;
        add_piece(routine, binding, operations + first, i - first);
        binding.piece += binding.size;
        first = i + 1;
    }
    if (first == 0)
        add_piece(routine, binding, operations, count);
}

static void add_variable(struct routine *routine, Dwarf_Die *variable, Dwarf_Die *scope, Dwarf_Die *owner)
{
    Dwarf_Attribute location;
    struct type *type =
        dwarf_attr(variable, DW_AT_location, &location) ? type_of(routine->program->catalog, variable) : NULL;
    if (!type || type->kind == TYPE_SCALAR)
        return;
    struct binding binding = {
        .type = type, .size = type->size, .variable = *variable, .scope = *scope, .owner = *owner};
    Dwarf_Addr base, scope_base;
    Dwarf_Op *operations;
    size_t count;
    for (ptrdiff_t at = 0;
         (at = dwarf_getlocations(&location, at, &base, &binding.start, &binding.end, &operations, &count)) > 0;) {
        binding.has_fixed_location = binding.start == 0 && binding.end == (Dwarf_Addr)-1;
        if (!binding.has_fixed_location)
            add_location(routine, binding, operations, count);
        for (ptrdiff_t range = 0; binding.has_fixed_location &&
                                  (range = dwarf_ranges(scope, range, &scope_base, &binding.start, &binding.end)) > 0;)
            add_location(routine, binding, operations, count);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_DIE_DEPTH */
static void add_scope(struct routine *routine, Dwarf_Die *scope, Dwarf_Die *owner, int depth)
{
    EACH_CHILD (die, scope) {
        int tag = dwarf_tag(&die);
        if (die_is_variable(&die))
            add_variable(routine, &die, scope, owner);
        else if (tag == DW_TAG_GNU_formal_parameter_pack)
            EACH_CHILD (parameter, &die)
                add_variable(routine, &parameter, scope, owner);
        else if (depth < MAX_DIE_DEPTH && (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine))
            add_scope(routine, &die, tag == DW_TAG_lexical_block ? owner : &die, depth + 1);
    }
}

static void link_steps(struct routine *routine)
{
    for (uint32_t i = 0; i < routine->count; i++) {
        const struct instruction *instruction = &routine->code[i];
        bool is_jump = instruction->operation >= OP_JUMP && instruction->to.kind == OPERAND_CONSTANT;
        uint32_t target = is_jump ? routine_find(routine, (uint64_t)instruction->to.constant) : NO_INSTRUCTION;
        routine->steps[i].target = target;
        if (target != NO_INSTRUCTION)
            routine->steps[target].is_leader = true;
    }
    EACH_BINDING (binding, bindings_all(routine->in_registers)) {
        uint32_t first = binding->start < binding->end ? routine_find(routine, binding->start) : NO_INSTRUCTION;
        if (first != NO_INSTRUCTION)
            routine->steps[first].bindings = g_slist_prepend(routine->steps[first].bindings, binding);
    }
}

static uint64_t find_clobbered(const struct routine *routine)
{
    uint64_t clobbered = 0, callee_saved = routine->program->convention->callee_saved;
    for (uint32_t i = 0; i < routine->count; i++) {
        const struct instruction *instruction = &routine->code[i];
        enum operation operation = instruction->operation;
        if (operation >= OP_CALL && operation < OP_RETURN && routine->steps[i].target == NO_INSTRUCTION)
            return ~callee_saved;
        clobbered |= instruction->clobbered;
        if (instruction->to.kind == OPERAND_REGISTER && operation != OP_TEST_ZERO)
            clobbered |= UINT64_C(1) << instruction->to.base;
    }
    return (clobbered | ~UINT64_C(0) << GENERAL_REGISTERS) & ~callee_saved;
}

static int compare_addresses(const void *first, const void *second)
{
    uint64_t a = ((const struct instruction *)first)->address;
    uint64_t b = ((const struct instruction *)second)->address;
    return (a > b) - (a < b);
}

/* Uses the DWARF ranges if there are any, because only they link a function to its separate cold part. */
static struct routine *read_routine(struct program *program, Dwarf_Die function, uint64_t start, uint64_t end)
{
    g_autoptr(GArray) code = g_array_new(FALSE, FALSE, sizeof(struct instruction));
    uint64_t entry = start;
    Dwarf_Addr base, previous_end = 0;
    bool is_sorted = true;
    ptrdiff_t at = function.addr ? dwarf_ranges(&function, 0, &base, &start, &end) : 1;
    for (; at > 0; at = function.addr ? dwarf_ranges(&function, at, &base, &start, &end) : 0) {
        if (end - start > MAX_ROUTINE_BYTES || (start < end && !program_decode(program, start, end, code)))
            return NULL;
        is_sorted &= start >= previous_end;
        previous_end = end;
    }
    if (!is_sorted)
        g_array_sort(code, compare_addresses);
    struct routine *routine = g_new(struct routine, 1);
    *routine = (struct routine){.program = program,
                                .entry = entry,
                                .function = function,
                                .count = code->len,
                                .steps = g_new0(struct step, code->len),
                                .in_registers = bindings_new(),
                                .in_memory = bindings_new()};
    routine->code = g_array_steal(code, NULL);
    if (function.addr)
        add_scope(routine, &function, &function, 0);
    link_steps(routine);
    routine->clobbered = find_clobbered(routine);
    program->cached_instructions += routine->count;
    return routine;
}

/* Sets the function's first range of code, and its entry if DWARF has one. */
static bool find_function(struct program *program, uint64_t address, Dwarf_Die *function, struct symbol_extent *extent)
{
    Dwarf_Addr base;
    if (debug_info_entry_at(program->parts.debug_info, address, function))
        return dwarf_ranges(function, 0, &base, &extent->start, &extent->end) > 0;
    return symbol_table_extent(program->parts.symbols, address, extent);
}

struct routine *routine_at(struct program *program, uint64_t address)
{
    Dwarf_Die function = {0};
    struct symbol_extent extent;
    if (!find_function(program, address, &function, &extent))
        return NULL;
    if (!program->routines)
        program->routines = g_hash_table_new_full(NULL, NULL, NULL, free_routine);
    void *routine;
    if (!g_hash_table_lookup_extended(program->routines, GSIZE_TO_POINTER(extent.start), NULL, &routine)) {
        routine = read_routine(program, function, extent.start, extent.end);
        g_hash_table_insert(program->routines, GSIZE_TO_POINTER(extent.start), routine);
    }
    return routine;
}

uint64_t routine_jump_target(struct program *program, uint64_t entry)
{
    Dwarf_Die function = {0};
    struct symbol_extent extent;
    /* The jump may follow an endbr64. */
    if (!find_function(program, entry, &function, &extent) || extent.end - extent.start > 2 * MAX_INSTRUCTION_BYTES)
        return 0;
    struct routine *routine = routine_at(program, entry);
    const struct instruction *last =
        routine && routine->count > 0 && routine->count <= 2 ? &routine->code[routine->count - 1] : NULL;
    return last && last->operation == OP_JUMP ? program_callee(program, last).address : 0;
}
