#include "tool/report/tail_calls.h"

#include "tool/symbols/symbol_table.h"
#include "tool/types/program.h"

static bool is_jump(enum operation operation)
{
    return operation == OP_JUMP || operation == OP_BRANCH || operation == OP_BRANCH_IF_ZERO ||
           operation == OP_BRANCH_UNLESS_ZERO;
}

GPtrArray *tail_calls_to_imports(struct location *function)
{
    GPtrArray *symbols = g_ptr_array_new();
    struct program *program = location_program(function);
    struct symbol_extent extent;
    if (!program || !symbol_table_extent(program->parts.symbols, program->parts.image_base + function->offset, &extent))
        return symbols;
    g_autoptr(GArray) code = g_array_new(FALSE, FALSE, sizeof(struct instruction));
    program_decode(program, extent.start, extent.end, code);
    EACH_ELEMENT (const struct instruction, at, code) {
        struct callee callee = is_jump(at->operation) ? program_callee(program, at) : (struct callee){"", 0};
        if (callee.symbol[0] && !callee.address &&
            !g_ptr_array_find_with_equal_func(symbols, callee.symbol, g_str_equal, NULL))
            g_ptr_array_add(symbols, (void *)callee.symbol);
    }
    return symbols;
}
